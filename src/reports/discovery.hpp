#pragma once

#include <string>
#include <vector>

#include "support/filesystem.hpp"

/// Finds reports in a workspace. Results are sorted, and links out of the workspace are not
/// followed.
namespace flaky::reports {

/// Whether test runners usually give a report this path.
bool has_usual_name(const fs::path& relative);

/// Files with typical report names, except those whose content is something else. Dependency and
/// fixture folders are not searched.
std::vector<fs::path> find_usual_reports(const fs::path& workspace);

/// Files that match any pattern (`*`, `?`, `[a-z]`, `{a,b}`, `**`) and none that starts with `!`.
/// A pattern that matches a folder stands for the files below it. Wildcards do not enter
/// dependency folders such as node_modules.
std::vector<fs::path> expand_globs(const fs::path& workspace,
                                   const std::vector<std::string>& patterns);

}  // namespace flaky::reports
