#include "crypto/sha256.hpp"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>

namespace flaky {
namespace {

std::array<unsigned char, SHA256_DIGEST_LENGTH> digest_of(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return digest;
}

}  // namespace

std::string sha256_bytes(std::string_view bytes) {
  const auto digest = digest_of(bytes);
  return {digest.begin(), digest.end()};
}

std::string sha256(std::string_view bytes) {
  return fmt::format("{:02x}", fmt::join(digest_of(bytes), ""));
}

}  // namespace flaky
