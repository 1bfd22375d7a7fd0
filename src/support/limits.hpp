#pragma once

#include <cstdint>

namespace flaky {

inline constexpr std::uint64_t kMegabyte = std::uint64_t{1} << 20;

/// Input over a limit is refused, with a message that names the limit's flag.
struct Limits {
  std::uint64_t report_bytes = 512 * kMegabyte;    // --max-report-mb
  std::uint64_t archive_bytes = 2048 * kMegabyte;  // --max-archive-mb
  std::uint64_t archive_entries = 100'000;         // --max-archive-entries
  std::uint64_t depth = 256;                       // --max-depth
};

}  // namespace flaky
