#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "support/filesystem.hpp"

/// Looking at a tree of files, and moving its parts, without following any link.
namespace flaky {

/// A file's metadata: enough to detect a later write.
struct FileState {
  enum class Kind : std::uint8_t { file, folder, link, other };

  Kind kind = Kind::file;
  std::uint32_t mode = 0;
  std::uint32_t user = 0;
  std::uint32_t group = 0;
  std::uint64_t size = 0;
  std::uint64_t inode = 0;
  /// In nanoseconds: when its content was written, and when anything about it last changed.
  std::int64_t modified = 0;
  std::int64_t touched = 0;

  /// Ignores `touched`, which a rename or a new hard link changes too.
  [[nodiscard]] bool has_same_content(const FileState& other) const {
    return kind == other.kind && mode == other.mode && size == other.size && inode == other.inode &&
           modified == other.modified;
  }
};

/// Returns nullopt if the file does not exist.
std::optional<FileState> state_of(const fs::path& path);

/// Visits everything below `root`, with paths relative to `root`. Enters a folder only if `visit`
/// returns true. Returns the folders that it could not enter: other mounts and unreadable folders.
std::vector<std::string> walk_tree(
    const fs::path& root,
    const std::function<bool(const std::string& path, const FileState& state)>& visit);

/// Gives a new file the mode, owner and time of `state`.
void copy_attributes(const FileState& state, const fs::path& path);

/// Renames `from`, or returns false if `to` exists. Throws an `Error` for any other problem. Like
/// `remove_tree`, it works in a read-only folder that we own, and keeps that folder's mode.
bool move_if_free(const fs::path& from, const fs::path& to);
/// Removes a file, or a folder with all that it holds. Returns whether it is gone.
bool remove_tree(const fs::path& path);
/// Whether a file can be renamed from one of these folders into the other. Both must exist.
bool are_on_one_mount(const fs::path& first, const fs::path& second);

/// Notes which files any process opens in some folders.
class ReadWatch {
 public:
  ReadWatch();
  ReadWatch(const ReadWatch&) = delete;
  ReadWatch& operator=(const ReadWatch&) = delete;
  ~ReadWatch();

  /// Watches `folder`, but not its subfolders.
  void add(const fs::path& folder);
  /// Ends the watch and returns the opened files, or nullopt if some may have been missed. Only
  /// Linux ever returns files.
  std::optional<std::set<std::string>> finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace flaky
