#pragma once

#include <string>
#include <vector>

#include "model/findings.hpp"
#include "publish/posts.hpp"
#include "publish/tally.hpp"
#include "support/clock.hpp"

namespace flaky::publish {

struct CommentJob {
  /// This step's result: the commit that it tested, and one leg.
  Tally own;
  /// Shown instead of the findings' notices.
  std::vector<std::string> notices;
  /// Start a comment even with nothing to say.
  bool always = false;
  /// Other steps are likely to write at the same moment.
  bool in_a_matrix = false;
  /// Only say what would be posted.
  bool dry_run = false;
};

/// Makes the change's one comment cover this step, and returns a sentence on what it did.
///
/// Comments have no compare-and-swap. So each step merges what it reads, writes, waits longer than
/// another step takes from reading to writing, reads again, and repairs what was overwritten.
std::string sync_comment(Comments& comments, Clock& clock, const CommentJob& job,
                         Findings& findings);

}  // namespace flaky::publish
