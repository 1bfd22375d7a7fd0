#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.hpp"
#include "support/filesystem.hpp"
#include "support/limits.hpp"

/// Lists the reports, run.json files and history files in a folder or a zip.
namespace flaky::reports {

/// The totals declared so far by an archive and the archives inside it.
struct ArchiveBudget {
  std::uint64_t bytes = 0;
  std::uint64_t entries = 0;
};

/// A zip file. Nothing is unpacked to disk, and no entry yields more than its header declares.
/// Errors give the reason without the file's name.
class Archive {
 public:
  struct Entry {
    std::string name;
    std::uint64_t size = 0;
    std::uint64_t offset = 0;
    std::uint64_t number = 0;
  };

  explicit Archive(const fs::path& path);
  /// `owner`, if any, keeps the bytes alive.
  Archive(std::string_view bytes, std::shared_ptr<const void> owner);

  /// The files in the zip. Throws as soon as `spent` exceeds a limit.
  std::vector<Entry> list(const Limits& limits, ArchiveBudget& spent);
  /// Reads the entry's first `max_bytes`, and verifies the checksum if that is all of it.
  /// Thread-safe.
  void read(const Entry& entry, std::uint64_t max_bytes, std::string& bytes);

  /// The read position in an in-memory zip.
  struct Cursor {
    std::string_view bytes;
    std::uint64_t position = 0;
  };

 private:
  struct Closer {
    void operator()(void* handle) const;
  };

  std::shared_ptr<const void> owner_;
  Cursor cursor_;
  std::unique_ptr<void, Closer> handle_;
  std::mutex mutex_;
};

/// A file on disk, in a zip or in memory.
struct SourceFile {
  /// Used in warnings, and to group files by folder. A zip counts as a folder.
  std::string path;
  std::uint64_t size = 0;
  /// Puts the first `max_bytes` in `bytes`. Throws an `Error` with the reason.
  std::function<void(std::uint64_t max_bytes, std::string& bytes)> read;
  /// Whether `path` names a regular file.
  bool on_disk = false;

  /// A pipe is read immediately, up to the size limit.
  static SourceFile from_disk(const fs::path& path, const Limits& limits);
  /// The bytes must outlive the result.
  static SourceFile from_memory(std::string path, std::string_view bytes);

  /// Reads the whole file. Throws an `Error` if it is over the size limit.
  void load(const Limits& limits, std::string& bytes) const;

  [[nodiscard]] std::string_view name() const;
  /// With its final slash; empty for a bare name.
  [[nodiscard]] std::string_view folder() const;
};

enum class Role : std::uint8_t {
  /// Looks like a report by its content or name, but may turn out not to be one.
  report,
  run_json,
  history,
  /// Not a report, though the user probably meant it as one.
  foreign,
  unreadable,
};

struct ListedFile : SourceFile {
  Role role = Role::report;
  /// Why it is `unreadable`.
  std::string reason;
  /// The user named this file explicitly.
  bool named = false;
};

/// Sorted by path.
using Listing = std::vector<ListedFile>;

/// A file, or what is below a folder; zips are opened. `named` is for a path that the user gave.
Listing list_path(const fs::path& path, bool named, const Limits& limits);
Listing list_file(const SourceFile& file, bool named, const Limits& limits);

/// Folders and files that tools leave about, such as `.git` and `__MACOSX`.
bool is_clutter(std::string_view name);

/// Runs `work`, which reads a file. Returns the error message if it fails.
template <class Work>
std::optional<std::string> reason_of_failure(Work work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  } catch (const std::bad_alloc&) {
    return "There is not enough memory to read it.";
  }
}

}  // namespace flaky::reports
