#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "support/limits.hpp"

namespace flaky::reports {

/// A file on disk, in a zip or in memory.
struct SourceFile {
  /// For warnings, and for the folder that it is in. A zip counts as a folder.
  std::string path;
  std::uint64_t size = 0;
  /// Puts the first `max_bytes` in `bytes`. Throws an `Error` with the reason.
  std::function<void(std::uint64_t max_bytes, std::string& bytes)> read;
  /// Whether `path` is a regular file's.
  bool on_disk = false;

  /// A pipe is read at once, up to the limit.
  static SourceFile from_disk(const std::filesystem::path& path, const Limits& limits);
  /// The bytes must outlive the result.
  static SourceFile from_memory(std::string path, std::string_view bytes);

  /// The whole file, or an `Error` where it is past the limit.
  void load(const Limits& limits, std::string& bytes) const;

  [[nodiscard]] std::string_view name() const;
  /// With its final slash; empty for a bare name.
  [[nodiscard]] std::string_view folder() const;
};

}  // namespace flaky::reports
