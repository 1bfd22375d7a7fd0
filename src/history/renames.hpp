#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "history/rename_notes.hpp"

namespace flaky::history {

/// A rename that was followed. Its `to` and `now` are yet to be given the ids that are shown.
struct FollowedRename {
  Rename rename;
  NotedTest to;
  NotedTest now;
};

bool has_rename_notes(const History& history);

/// Gives renamed tests the results that they had under earlier ids, as the default branch's runs
/// have noted. What later runs under an old id is another test. `current` may be null; its own
/// notes count only if `believe_current`. Oldest first.
std::vector<FollowedRename> follow_renames(History& past, History* current, bool believe_current,
                                           std::string_view default_branch);

/// Where an id names no file, as in Go and Jest, a test keeps it when its file is renamed. Gives
/// its earlier errors the file that it fails in now, if theirs is gone.
void follow_renamed_files(History& past, const History& current,
                          const std::function<bool(std::string_view name)>& has_file);

}  // namespace flaky::history
