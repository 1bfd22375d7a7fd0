#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "support/environment.hpp"
#include "support/filesystem.hpp"

namespace flaky {

/// Throws an `Error` that names the file and the system's reason.
std::string read_file(const fs::path& path);
/// Replaces the file in one step, keeping its mode and owner: a killed process leaves the old one.
void write_file(const fs::path& path, std::string_view bytes);

/// Gives `to` the owner of `from`, without following a link at `to`. Only works as root.
void copy_owner(const fs::path& from, const fs::path& to);

/// Links to `target`, which must exist. Copies a file instead where links need a privilege.
void link_or_copy(const fs::path& target, const fs::path& link);

/// A lock between processes, held until destroyed. A folder that cannot be opened is not locked.
class FolderLock {
 public:
  enum class Start : std::uint8_t { locked, unlocked };
  enum class Mode : std::uint8_t { shared, alone };

  explicit FolderLock(const fs::path& folder, Start start = Start::locked);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

  /// Releases any lock held, then waits up to `patience` for a new one. Returns true on success.
  bool take(Mode mode, std::chrono::duration<double> patience) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A new folder in `TMPDIR`, which the destructor deletes with its contents.
class ScratchFolder {
 public:
  explicit ScratchFolder(const Environment& environment);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace flaky
