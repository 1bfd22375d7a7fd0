#pragma once

#include <string>

#include "app/options.hpp"
#include "judge/policy.hpp"
#include "publish/digest_posts.hpp"

/// What `digest` and the weekly step share.
namespace flaky::app {

OptionList digest_options();

/// Keeps the reference, and judges each start only once.
publish::DigestSource digest_source(Repositories repositories, const judge::Policy& policy,
                                    const Options& options, Timestamp usual_start,
                                    const std::string& url);

}  // namespace flaky::app
