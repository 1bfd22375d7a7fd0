#include "support/secrets.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "support/text.hpp"

namespace flaky {
namespace {

constexpr std::size_t kShortestPassword = 6;
constexpr std::size_t kShortestKey = 8;
/// A longer value is unlikely to turn up in a message by chance, even if it is made of words.
constexpr std::size_t kLongestWord = 15;

/// How strongly a variable's name suggests that its value is a secret.
enum class Marking : std::uint8_t {
  none,
  /// Describes a secret, like `TOKEN_TYPE`. Only a long random value counts as a secret.
  setting,
  /// May be a secret, like `DEPLOY_KEY` or `AUTH`. Ordinary words do not count as secrets.
  possible,
  certain,
};

Marking marking_of(std::string name) {
  static const RE2 camel_case{"([a-z])([A-Z])"};
  static const RE2 separator{"[^a-z]+"};
  static const RE2 certain{
      R"(\b(\w*(passw(or)?d|passphrase|secret|token)|(db|ssh|pg|store|key)?pass|pwd|pw|pat|secrets)"
      R"(|credentials?|creds|(api|access|secret|private|master|signing|encryption|licen[cs]e) ?keys?)\b)"};
  static const RE2 possible{
      R"(\b(keys?|tokens|auth|authorization|bearer|cookie|jwt|private|dsn|(web)?hooks?|signature|sig|salt|pepper)\b)"};
  static const RE2 setting{
      R"(\b(id|names?|user(name)?|type|mode|method|provider|backend|file|path|dir|sock|env|host|port)"
      R"(|domain|region|alg(orithm)?|ttl|timeout|length|version|prefix)"
      R"(|(project|step|group|sort|partition) key) *$)"};
  static const RE2 no_secret{R"(^(old)?pwd$|\b(pub|public|publishable|cache) key\b)"};
  RE2::GlobalReplace(&name, camel_case, R"(\1 \2)");
  std::string words = lowercase(name);
  RE2::GlobalReplace(&words, separator, " ");
  RE2::GlobalReplace(&words, no_secret, "");
  const bool is_certain = RE2::PartialMatch(words, certain);
  if (!is_certain && !RE2::PartialMatch(words, possible)) return Marking::none;
  if (RE2::PartialMatch(words, setting)) return Marking::setting;
  return is_certain ? Marking::certain : Marking::possible;
}

/// Whether the value is a path or a well-known test password, such as `postgres`.
bool is_harmless(const std::string& value) {
  static const RE2 harmless{
      R"((?:~|\.\.?|/[A-Za-z][a-z_.-]*)/[\w./@ -]*|[A-Z]:\\.*|[\w./-]+\.(?:json|pem|key|p12|jks|txt|ya?ml))"
      R"(|(?i:password|passwd|secret|changeme|example|default|testing|enabled|disabled|required|optional)"
      R"(|undefined|postgres(?:ql)?|mariadb|mongodb|rabbitmq|elastic|minioadmin|localhost|12345678?|123456))"};
  return RE2::FullMatch(value, harmless) || std::set(value.begin(), value.end()).size() < 3;
}

bool could_be_words(const std::string& value) {
  static const RE2 words{R"((?:(?:[A-Z]?[a-z]+|[A-Z]+|v?\d+)(?:[-_. ]|$))+)"};
  return value.size() <= kLongestWord && RE2::FullMatch(value, words);
}

class Finder {
 public:
  explicit Finder(const Environment& environment) : environment_{environment} {}

  std::vector<Secret> find() && {
    for (const auto& [name, value] : environment_.variables) {
      name_ = name;
      add_passwords_inside(value);
      if (const Marking marking = marking_of(name);
          marking != Marking::none && !is_fingerprint(value))
        add_marked(std::string{trim(value)}, marking);
    }
    return std::move(found_);
  }

 private:
  /// The official images of Python, PHP and others keep public key fingerprints in `GPG_KEY`.
  [[nodiscard]] bool is_fingerprint(const std::string& value) const {
    static const RE2 fingerprints{R"((?i)\w*(?:gpg|pgp)_keys?(?:_?id)?=[\s\dA-F]+)"};
    return RE2::FullMatch(name_ + "=" + value, fingerprints);
  }

  /// As in `postgres://app:PASSWORD@db`, `https://TOKEN@host` and `Server=db;Password=PASSWORD`.
  void add_passwords_inside(const std::string& value) {
    static const RE2 in_address{R"(://([^\s/:@]*)(?::([^\s/]+))?@)"};
    static const RE2 in_go_dsn{R"(^([\w.-]+):(\S+)@(?:tcp|unix)\()"};
    static const RE2 in_setting{R"re(([\w.-]+)(?:=|": ?)("[^"]+|'[^']+|[^\s&;,"']+))re"};
    std::string user;
    std::string password;
    for (re2::StringPiece rest{value}; RE2::FindAndConsume(&rest, in_address, &user, &password);) {
      add(user, Marking::setting);
      if (password != user) add(password, Marking::certain);
    }
    if (RE2::PartialMatch(value, in_go_dsn, &user, &password) && password != user)
      add(password, Marking::certain);
    std::string key;
    for (re2::StringPiece rest{value}; RE2::FindAndConsume(&rest, in_setting, &key, &password);) {
      if (password[0] == '"' || password[0] == '\'') password.erase(0, 1);
      add_lines(password, lowercase(key) == "pwd" ? Marking::certain : marking_of(key));
    }
  }

  void add_marked(const std::string& value, Marking marking) {
    static const RE2 address_or_json{R"(\b[a-z][\w+.-]+://|^\{\s*")"};
    static const RE2 webhook{R"((https?://[^\s"']+))"};
    static const RE2 token{R"(([\w+=-]+))"};
    if (!RE2::PartialMatch(value, address_or_json)) return add_lines(value, marking);
    // Most of a URL or a JSON document is not secret, so take only its long random parts.
    std::string part;
    for (re2::StringPiece rest{value}; RE2::FindAndConsume(&rest, token, &part);)
      add(part, Marking::setting);
    if (!contains(lowercase(name_), "hook")) return;
    for (re2::StringPiece rest{value}; RE2::FindAndConsume(&rest, webhook, &part);)
      found_.push_back({name_, part, Secret::Shape::phrase});
  }

  void add_lines(std::string value, Marking marking) {
    // Leave the BEGIN and END lines unmasked: `redact` needs them to recognise other keys.
    static const RE2 armour{"-----[A-Z ]+-----"};
    static const RE2 flattened_break{R"(\\n| )"};
    if (RE2::GlobalReplace(&value, armour, "\n") > 0)
      RE2::GlobalReplace(&value, flattened_break, "\n");
    for (const std::string_view untrimmed : split(value, '\n')) {
      const std::string line{trim(untrimmed)};
      add(line, marking);
      // Also add the last part of "Bearer TOKEN" or "user:PASSWORD", which may be printed alone.
      if (const auto gap = line.find_last_of(" :"); gap != std::string::npos)
        add(line.substr(gap + 1), std::min(marking, Marking::possible));
    }
  }

  void add(const std::string& value, Marking marking) {
    if (marking == Marking::none || value.size() < kShortestPassword || is_harmless(value)) return;
    const bool is_word = could_be_words(value);
    const bool is_secret = marking == Marking::setting
                               ? value.size() > kLongestWord && looks_random(value)
                           : marking == Marking::possible ? value.size() >= kShortestKey && !is_word
                                                          : !is_word || !is_public_word(value);
    if (is_secret)
      found_.push_back({name_, value, is_word ? Secret::Shape::word : Secret::Shape::key});
  }

  /// Whether the word is also a user, database or project name. Test databases often use the
  /// project's name as their password too.
  [[nodiscard]] bool is_public_word(const std::string& word) const {
    static const RE2 naming{R"((?i).*(?:user|username|db|database|repository|project_name))"};
    return std::ranges::any_of(environment_.variables, [&](const auto& variable) {
      return ("/" + variable.second).ends_with("/" + word) &&
             RE2::FullMatch(variable.first, naming) &&
             marking_of(variable.first) < Marking::possible;
    });
  }

  const Environment& environment_;
  std::string name_;
  std::vector<Secret> found_;
};

}  // namespace

bool looks_random(std::string_view text) {
  int changes = 0;
  for (std::size_t at = 1; at < text.size(); ++at) {
    const auto before = static_cast<unsigned char>(text[at - 1]);
    const auto next = static_cast<unsigned char>(text[at]);
    if (std::isalnum(before) == 0 || std::isalnum(next) == 0) continue;
    const bool digit_changes = (std::isdigit(before) == 0) != (std::isdigit(next) == 0);
    if (digit_changes || (std::islower(before) != 0 && std::isupper(next) != 0)) ++changes;
  }
  return changes >= 3;
}

std::vector<Secret> secrets_in(const Environment& environment) {
  return Finder{environment}.find();
}

}  // namespace flaky
