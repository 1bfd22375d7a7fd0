#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "app/action/tally.hpp"
#include "github/client.hpp"
#include "model/findings.hpp"

namespace flaky::app {

struct CommentJob {
  std::int64_t pull_request = 0;
  /// This step's result: the commit that it tested, and one leg.
  Tally own;
  /// Shown in place of the findings' own.
  std::vector<std::string> notices;
  /// Start a comment even with nothing to say.
  bool always = false;
  /// Other steps are likely to write at the same moment.
  bool in_a_matrix = false;
};

/// Makes the pull request's one comment cover this step, and returns a sentence on what it did.
///
/// Comments have no compare-and-swap. So each step merges what it reads, writes, waits longer than
/// another step takes from reading to writing, reads again, and repairs what was overwritten.
std::string sync_comment(github::Client& client, const CommentJob& job, Findings& findings);

}  // namespace flaky::app
