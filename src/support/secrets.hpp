#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "support/environment.hpp"

/// Which values are secrets, and masking them. docs/permissions.md has the rules.
namespace flaky {

struct Secret {
  enum class Shape : std::uint8_t {
    /// Could be an ordinary word or number, such as `swordfish`.
    word,
    /// Secret only as a whole, like a webhook's URL.
    phrase,
    /// Even a fragment may reveal the secret.
    key,
  };

  /// The variable that holds it.
  std::string name;
  std::string value;
  Shape shape = Shape::key;
};

/// The values of variables whose names mark them as secrets, and the passwords inside any other
/// values. In order of name.
std::vector<Secret> secrets_in(const Environment& environment);

/// Whether the text switches between lower case, upper case and digits as generated keys do.
bool looks_random(std::string_view text);

/// Finds known secrets as test runners print them: escaped, encoded, or cut short. Linear in the
/// text's length, and safe from any thread.
class SecretMasker {
 public:
  explicit SecretMasker(const std::vector<Secret>& secrets = {});

  /// Replaces each secret, and each fragment that could reveal one, with `***`.
  [[nodiscard]] std::string mask_text(std::string_view text) const;
  /// Replaces each whole secret in a test's name with `${VARIABLE}`. The name then stays the same
  /// when the value changes, and cases with different secrets stay distinct.
  [[nodiscard]] std::string mask_name(std::string_view name) const;
  [[nodiscard]] bool empty() const { return spellings_.empty(); }

 private:
  enum class Kind : std::uint8_t { text, name };
  struct Place {
    std::size_t spelling = 0;
    std::size_t offset = 0;
  };
  struct Match {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::size_t spelling = 0;
  };

  void add_spelling(const Secret& secret, const std::string& spelling);
  [[nodiscard]] std::vector<Match> find(std::string_view text, Kind kind, int unescapings) const;
  [[nodiscard]] std::vector<Match> find_as_written(std::string_view text, Kind kind) const;
  [[nodiscard]] std::string mask(std::string_view text, Kind kind) const;

  /// Each secret in each way that it may be written.
  std::vector<Secret> spellings_;
  /// Where each four-byte sequence occurs in `spellings_`.
  std::unordered_multimap<std::uint32_t, Place> places_;
  /// Indexed by the hash of a four-byte sequence. Avoids nearly all lookups in `places_`.
  std::vector<bool> may_have_place_;
};

/// From now on, the environment's secrets are masked. Call it before any thread starts.
void register_secrets(const Environment& environment);
const SecretMasker& known_secrets();

/// Masks the known secrets, and anything that looks like a token, a key, a password in a URL or a
/// dump of the environment. Linear in the text's length.
std::string redact(std::string_view text);

}  // namespace flaky
