#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "support/limits.hpp"

namespace flaky::reports {

/// What an archive and the archives inside it have declared so far.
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

  explicit Archive(const std::filesystem::path& path);
  /// `owner`, if any, keeps the bytes alive.
  Archive(std::string_view bytes, std::shared_ptr<const void> owner);

  /// The files in it. Throws as soon as `spent` passes a limit.
  std::vector<Entry> list(const Limits& limits, ArchiveBudget& spent);
  /// The entry's first `max_bytes`; a whole entry is checked. Safe from any thread.
  void read(const Entry& entry, std::uint64_t max_bytes, std::string& bytes);

  /// A place in a zip that is in memory.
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

}  // namespace flaky::reports
