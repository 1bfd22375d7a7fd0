#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "model/history.hpp"
#include "source/locate.hpp"

namespace flaky::source {

/// Files and folders that a user named, and the repository that holds them. All are canonical.
struct Selection {
  std::filesystem::path root;
  std::vector<std::filesystem::path> paths;
};

/// Each of `names`, at least one, is looked for from the current folder and then from `usual_root`.
/// Where some lie outside it, the root is their own repository or folder; with `root_is_fixed`,
/// that is a `UsageError`.
Selection select_sources(const std::vector<std::string>& names, const std::string& usual_root,
                         bool root_is_fixed);

/// Each test once. A path that holds none adds a warning. `locator` reads `selection.root`.
std::vector<Definition> selected_tests(const Selection& selection, Locator& locator,
                                       std::vector<Warning>& warnings);

}  // namespace flaky::source
