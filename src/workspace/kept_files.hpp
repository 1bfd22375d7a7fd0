#pragma once

#include <fstream>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "support/environment.hpp"
#include "support/filesystem.hpp"

namespace flaky::workspace {

/// Whether tests usually leave a file with this path behind.
bool is_test_output(const std::string& path);

/// Files that were moved out of a checkout while tests run again. They are only ever renamed, and
/// the folder that holds them tells how to put them back, so a killed process loses none.
///
///     first/    what the first run left
///     later/    the newest version of what was written after it
///     earlier/  the versions that those replaced, in numbered folders
///     notes     which files we restored, which the first run deleted, and which are its output
class KeptFiles {
 public:
  /// Picks a folder on the checkout's mount, outside the checkout or in its `.git`. Throws an
  /// `Error` if there is none.
  KeptFiles(fs::path root, const Environment& environment);

  /// Moves a file or folder out of the checkout. With `is_output`, only the newest version is kept,
  /// and after a kill the first run's version replaces a re-run's.
  void set_aside(const std::string& path, bool from_first_run, bool is_output);
  /// Removes a file that we restored after the user had deleted it, and keeps a copy for a while.
  void delete_again(const std::string& path);
  /// Where to write a file's old version before it is given to `restore`.
  [[nodiscard]] fs::path staging() const { return folder_ / "staging"; }
  /// Moves the staged file to `path`. Returns false if something has appeared there meanwhile.
  bool restore(const std::string& path);
  void note_deleted_by_first_run(const std::string& path);

  /// Puts everything back. A later version replaces the first run's, unless the tests wrote it.
  void put_back(const std::function<bool(const std::string& path)>& by_tests);

  /// Puts back what a killed process left for this checkout, if anything. `just_now` says that
  /// nobody can have worked there since.
  static void recover(const fs::path& root, const Environment& environment, bool just_now);

 private:
  void note(std::string_view line);
  fs::path place_for_earlier(const std::string& path);

  fs::path root_;
  Environment environment_;
  fs::path folder_;
  std::ofstream notes_;
  std::map<std::string, int> versions_;
};

}  // namespace flaky::workspace
