#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "support/environment.hpp"
#include "support/filesystem.hpp"
#include "workspace/same_start.hpp"

namespace flaky::workspace {

/// A commit, and how its files differ from the user's.
struct Revision {
  std::string commit;
  /// From the repository's root. They may be missing on either side.
  std::vector<std::string> changed_files;
  /// Reads a changed file at the commit, for when the clone cannot fetch the commit. May be null.
  std::function<std::optional<std::string>(const std::string& path)> read_file;
  /// Files to overwrite or delete after the checkout. With no commit, they apply to a copy of the
  /// user's files.
  std::map<std::string, std::optional<std::string>> edits;
};

/// A checkout of another commit, beside the user's. It borrows the user's installed packages, but
/// not in a way that lets it change them.
class OtherCommit {
 public:
  struct Settings {
    /// New, and outside the user's checkout.
    fs::path folder;
    Environment environment;
    /// The interpreter that ran the user's tests, if that is known.
    fs::path python;
    /// A `setup` command will install and build there, so no built files are copied in.
    bool has_setup = false;
  };

  /// Expects the user's checkout to be rewound. Throws an `Error` if the checkout cannot be made.
  OtherCommit(const SameStart& users, const Revision& revision, Settings settings);

  /// Call after any `setup`. Points the project's installed Python packages at this checkout, and
  /// notes the folders that `setup` built next to it.
  void point_packages_here();

  [[nodiscard]] const fs::path& root() const { return root_; }
  [[nodiscard]] const Environment& environment() const { return environment_; }
  /// `placed` changes the user's paths in `text` to this checkout's. `as_users` does the reverse.
  [[nodiscard]] std::string placed(std::string_view text) const;
  [[nodiscard]] std::string as_users(std::string_view text) const;
  /// The files copied from the user's checkout, which may have been built from the change.
  [[nodiscard]] const std::vector<std::string>& borrowed() const { return borrowed_; }
  /// Whether one of the user's installed files belongs to a copy of a package of the project.
  [[nodiscard]] bool is_in_copy_of_project(const std::string& path) const;

 private:
  void clear_last_commit(const Revision& revision) const;
  void check_out(const Revision& revision) const;
  void find_own_packages();
  void borrow_neighbours() const;
  void borrow_files(const Revision& revision);
  void borrow_packages(const std::string& folder) const;
  void make_python(const fs::path& python, const fs::path& folder);
  void keep_installs_apart();

  const SameStart& users_;
  Settings settings_;
  fs::path root_;
  Environment environment_;
  /// The folder of the user's Python programs, and of ours.
  std::pair<std::string, std::string> programs_;
  std::vector<fs::path> pythons_;
  std::vector<std::string> borrowed_;
  /// The folders that `setup` made next to the checkout, as with `cmake -B ../build`.
  std::vector<fs::path> built_beside_;
  /// The folders of the project's npm packages, keyed by the text of their `package.json`, and the
  /// folders of their installed copies.
  std::map<std::string, fs::path> own_packages_;
  std::set<std::string, std::less<>> copies_;
};

}  // namespace flaky::workspace
