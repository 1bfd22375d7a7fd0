#pragma once

#include <optional>
#include <string>

#include "judge/policy.hpp"
#include "model/digest.hpp"

namespace flaky::judge {

/// What has changed since `start`, found by judging each history again as it stood then.
/// `policy` is the one that gave the findings. Quarantines are overdue after `old_after`.
Digest digest_since(Repositories repositories, Timestamp start, const Policy& policy,
                    Days old_after);

/// One owner's part of it.
Digest digest_for(const std::string& owner, Digest whole, Repositories repositories);

}  // namespace flaky::judge
