#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/experiment.hpp"
#include "source/git.hpp"
#include "support/environment.hpp"
#include "support/file_tree.hpp"
#include "support/files.hpp"
#include "support/filesystem.hpp"
#include "workspace/kept_files.hpp"

namespace flaky::workspace {

/// The parts of a checkout, by how they are rewound.
enum class Area : std::uint8_t {
  project,
  /// Files compiled from the project. Only an exact rewind restores them.
  compiled,
  /// Installed packages. Only an exact rewind looks there, and nothing there is copied.
  dependencies,
  /// Never rewound: `.git`, a native compiler's cache, a property runner's examples.
  left_alone,
};

/// Restores the checkout to its state before the first run, and puts the newer files back at the
/// end. docs/running.md lists the guarantees.
class SameStart {
 public:
  struct Settings {
    fs::path root;
    Environment environment;
    /// A folder outside the checkout, for copies.
    fs::path scratch;
    /// Our own results.
    std::vector<fs::path> left_alone;
    /// Nobody edits the checkout, so even tracked files may be rewound.
    bool in_ci = false;
    /// The checkout is our own temporary one, so nothing has to be put back.
    bool disposable = false;
    /// The test command, which may name its reports.
    std::string command;
  };
  struct Entry {
    FileState state;
    Area area = Area::project;
  };
  using Tree = std::unordered_map<std::string, Entry>;

  /// Puts back any files that a killed run had set aside, then records the checkout's state.
  explicit SameStart(Settings settings);
  SameStart(const SameStart&) = delete;
  SameStart& operator=(const SameStart&) = delete;
  /// Puts the first run's files back, and any later edits.
  ~SameStart();

  /// Sets aside what was written since the start, and restores the original files. Returns why that
  /// failed, or empty. Only an `exact` rewind covers every `Area`. `only` limits it to those paths.
  std::string rewind(bool exact, const std::optional<std::vector<std::string>>& only = {});
  /// Call after `rewind` if the whole command runs next, and so repeats the first run's writes.
  void expect_whole_round() { last_was_whole_ = true; }
  /// What has been written since the start. A new folder stands for all that is in it.
  [[nodiscard]] std::vector<LeftState> written() const;
  /// Marks these files as written by the tests. Call it before the first rewind.
  void know_as_outputs(const std::vector<fs::path>& files);
  /// Puts the files back, right after the process that owned a `SameStart` has died.
  static void recover_after_kill(const fs::path& root, const Environment& environment);

  [[nodiscard]] const fs::path& root() const { return settings_.root; }
  /// The checkout's files at the start.
  [[nodiscard]] const Tree& tree() const { return start_; }
  [[nodiscard]] bool is_tracked(const std::string& path) const { return tracked_.contains(path); }
  /// Writes a file or link as it was at the start. Returns false if we have no copy.
  bool write_copy(const std::string& path, const fs::path& to) const;

 private:
  struct Change;
  /// How often the rounds after the first wrote a path.
  struct Writes {
    std::uint32_t rounds = 0;
    std::uint32_t whole_rounds = 0;
  };

  [[nodiscard]] Area area_of(const std::string& path, const FileState& state, Area parent) const;
  [[nodiscard]] Tree walk(bool exact) const;
  void copy_files();
  bool take_the_checkout();
  [[nodiscard]] std::vector<Change> find_changes(const Tree& now, bool exact) const;
  [[nodiscard]] std::optional<std::string> old_content(const std::string& path) const;
  void find_users_files(const std::vector<Change>& changes);
  /// Whether the user may be editing the file, in which case we must not touch it.
  [[nodiscard]] bool is_users(const std::string& path) const;
  [[nodiscard]] bool is_only_touched(const Change& change) const;
  std::string undo(const Change& change, bool by_first_run);
  void count_writes(const std::vector<Change>& changes, bool by_first_run);
  [[nodiscard]] bool was_written_by_tests(const std::string& path) const;

  Settings settings_;
  source::Git git_;
  FolderLock lock_;
  std::set<std::string> left_alone_;
  Tree start_;
  /// Why the starting state could not be recorded; or empty.
  std::string refusal_;
  /// The blob of each tracked file; empty where the file differs from it.
  std::unordered_map<std::string, std::string> tracked_;
  /// Outside CI: the files that git neither tracks nor ignores, sorted; and the files found to be
  /// tracked after the start, here or in a nested repository.
  std::vector<std::string> untracked_;
  std::set<std::string> tracked_since_;
  /// Each copied file's offset in the single file of copies.
  std::unordered_map<std::string, std::uint64_t> copied_;
  std::unordered_map<std::string, fs::path> links_;

  std::unique_ptr<KeptFiles> kept_;

  Writes rounds_;
  bool has_rewound_ = false;
  bool has_rewound_exactly_ = false;
  bool last_was_whole_ = false;
  /// Keyed by `pattern_of` a path. A first write is true if it looks like the tests' output.
  std::map<std::string, bool> first_writes_;
  std::map<std::string, Writes> later_writes_;
  /// By path, how many of the later rounds deleted it.
  std::map<std::string, std::uint32_t> later_deletions_;
  /// What the first run wrote that no person is likely to edit.
  std::set<std::string> outputs_;
  /// What the first run wrote that could not be set aside yet.
  std::set<std::string> still_first_runs_;
};

}  // namespace flaky::workspace
