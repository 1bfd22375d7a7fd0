#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "model/failure.hpp"
#include "support/file_tree.hpp"
#include "support/filesystem.hpp"
#include "workspace/other_commit.hpp"
#include "workspace/outside_code.hpp"
#include "workspace/same_start.hpp"

/// A failure on another commit means nothing if its tests loaded the user's code, through an
/// install, a build folder or a link. So we watch which files they open, whatever their language.
namespace flaky::workspace {

/// How far the base can serve as a control.
struct BaseStatus {
  Control control = Control::usable;
  /// Why the base is not usable, as part of a sentence.
  std::string why;
  /// The base's tests read the user's code, or a file that may be built from it.
  bool has_run_users_code = false;
};

/// A file that differs between the two checkouts. Paths are from the root of each.
struct ChangedFile {
  std::string path;
  /// The file's folder or, if the change adds that, the nearest one that the other commit has.
  std::string folder;
  /// A CI step could run the file directly.
  bool is_script = false;
  /// The file is only in the user's working tree, and git does not track it.
  bool is_untracked = false;
};

/// What the other commit's tests have opened so far.
struct Reads {
  /// Files in their own checkout. A file that the change adds counts once the user's tests read it.
  std::set<std::string> own;
  /// In the user's checkout.
  std::set<std::string> users;
  /// Anywhere: what an earlier step may have built, copied or installed from the user's checkout.
  std::set<std::string> products;
  /// The system reported every read.
  bool complete = true;
  bool has_run_whole = false;
  bool has_run_setup = false;
  /// A server that we did not start is running from the user's checkout.
  bool has_users_server = false;
};

/// A failure on the base may excuse one on the change only if every changed file is accounted for.
BaseStatus judge_reads(const std::vector<ChangedFile>& changed_files, const Reads& reads);

/// Watches which files each launch opens. `users` and `other` must outlive it.
class CodeWatch {
 public:
  CodeWatch(const SameStart& users, const OtherCommit& other,
            const std::vector<std::string>& changed_files, const OutsideCode::Settings& outside);

  /// Call `start` before each launch, on either side, and one `finish_` function after it.
  void start();
  void finish_setup();
  void finish_on_other();
  /// Returns a file of the other commit that the user's tests read, or empty.
  std::string finish_on_users();

  [[nodiscard]] BaseStatus status() const { return judge_reads(changed_files_, reads); }

  Reads reads;

 private:
  void add_product(const fs::path& file);
  void add_outside_products();
  /// Ends the watch and returns the opened files, with Python bytecode mapped to its source.
  std::set<fs::path> opened_files();
  /// The path relative to `root`. For a file in a changed submodule, the submodule's path.
  [[nodiscard]] std::string path_of(const fs::path& file, const fs::path& root) const;

  const SameStart& users_;
  const OtherCommit& other_;
  std::vector<ChangedFile> changed_files_;
  std::set<std::string, std::less<>> changed_paths_;
  /// The changed files' names, used to find copies.
  std::set<std::string, std::less<>> changed_names_;
  OutsideCode outside_;
  /// The outside files as they were before `setup`.
  OutsideCode::Files outside_files_;
  /// Absolute paths: the files that may hold the user's code, and the outside files that `setup`
  /// wrote.
  std::set<fs::path> products_;
  std::set<fs::path> written_by_setup_;
  std::set<fs::path> folders_;
  std::unique_ptr<ReadWatch> watch_;
};

}  // namespace flaky::workspace
