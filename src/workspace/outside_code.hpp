#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "support/environment.hpp"
#include "support/file_tree.hpp"
#include "support/filesystem.hpp"

namespace flaky::workspace {

/// Finds files outside the checkout that an earlier step may have built or installed from the
/// project. It searches the paths that the tests are given.
class OutsideCode {
 public:
  struct Settings {
    /// The user's checkout, and the folder in it where `commands` run.
    fs::path root;
    fs::path folder;
    /// Our own temporary folder, which is never searched.
    fs::path scratch;
    Environment environment;
    /// The test command, and then any others.
    std::string commands;
  };
  /// By real path.
  using Files = std::map<std::string, FileState>;

  /// The places are the folders on the `PATH`, and the paths in other variables and the commands.
  explicit OutsideCode(const Settings& settings);

  /// Finds programs, libraries and databases, except common tools, and any file named in `names`.
  [[nodiscard]] Files find(const std::set<std::string, std::less<>>& names) const;

 private:
  std::set<fs::path> program_folders_;
  std::set<fs::path> places_;
  /// The program that runs the tests.
  std::string runner_;
};

}  // namespace flaky::workspace
