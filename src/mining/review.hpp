#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "llm/session.hpp"
#include "mining/fix_code.hpp"
#include "mining/mined.hpp"

namespace flaky::mining {

struct ReviewSettings {
  /// How many reports the model classifies.
  std::size_t candidates = 20;
  bool with_comments = true;
  /// What it is shown of the fixing pull request, if anything.
  std::optional<FixContext> fix = FixContext::methods;
  /// The tracker is asked until it has had this many in all.
  std::uint64_t max_requests = 500;
};

/// Has a chat model classify the best candidates. `tracker` is null for an export, which has no
/// code.
void review_candidates(std::span<Mined> ranked, llm::Session& model, IssueTracker* tracker,
                       const ReviewSettings& settings);

}  // namespace flaky::mining
