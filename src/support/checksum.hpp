#pragma once

#include <fmt/format.h>
#include <libdeflate.h>

#include <string>
#include <string_view>

namespace flaky {

/// A CRC-32 as eight hexadecimal digits, the same on every machine and in every version.
inline std::string checksum(std::string_view bytes) {
  return fmt::format("{:08x}", libdeflate_crc32(0, bytes.data(), bytes.size()));
}

}  // namespace flaky
