#include "support/secrets.hpp"

#include <re2/re2.h>
#include <utf8cpp/utf8.h>

#include <algorithm>
#include <array>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <cctype>
#include <cstring>
#include <map>
#include <tuple>

#include "support/text.hpp"

namespace flaky {
namespace {

constexpr std::size_t kRunBytes = sizeof(std::uint32_t);
constexpr unsigned kHashBits = 20;
/// A value may be escaped three times: for a URL, then for JSON, then by Python's `repr`.
constexpr int kMostUnescapings = 3;
/// Longer values are file contents, and encoding them would only slow every start.
constexpr std::size_t kLongestEncoded = 1024;

std::uint32_t run_at(std::string_view text, std::size_t at) {
  std::uint32_t run = 0;
  std::memcpy(&run, text.data() + at, kRunBytes);
  return run;
}

std::size_t hash_of(std::uint32_t run) { return (run * 0x9e3779b1U) >> (32 - kHashBits); }

/// The base64 digits that depend only on `value`, when `before` other bytes precede it.
std::string base64_within(const std::string& value, std::size_t before) {
  namespace iterators = boost::archive::iterators;
  using Digits = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  const std::string bytes = std::string(before, '\0') + value;
  const std::string digits(Digits{bytes.data()}, Digits{bytes.data() + bytes.size()});
  const std::size_t first = (before * 8 + 5) / 6;
  return digits.substr(first, bytes.size() * 8 / 6 - first);
}

/// A text with its URL, XML, JSON and string-literal escapes decoded.
class Unescaped {
 public:
  explicit Unescaped(std::string_view escaped) {
    static const RE2 escape{
        R"((%[[:xdigit:]]{2}|\\(?:x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|[[:punct:] ]))"
        R"(|&(?:#x[[:xdigit:]]{2,4}|#\d{2,4}|amp|lt|gt|quot|apos);))"};
    re2::StringPiece rest{escaped};
    const char* copied = escaped.data();
    for (re2::StringPiece found; RE2::FindAndConsume(&rest, escape, &found); copied = rest.data()) {
      text_.append(copied, found.data());
      append_meaning({found.data(), found.size()});
      origins_.emplace(text_.size(), escaped.size() - rest.size());
    }
    text_.append(rest.data(), rest.size());
  }

  [[nodiscard]] const std::string& text() const { return text_; }
  /// Maps a position in `text()` back to the escaped text.
  [[nodiscard]] std::size_t origin_of(std::size_t position) const {
    const auto [known, origin] = *std::prev(origins_.upper_bound(position));
    return origin + position - known;
  }

 private:
  void append_meaning(const std::string& escape) {
    static const std::map<std::string, char> entities{
        {"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&apos;", '\''}};
    if (escape.size() == 2) {
      text_ += escape[1];
    } else if (entities.contains(escape)) {
      text_ += entities.at(escape);
    } else if (escape[0] == '%') {
      text_ += static_cast<char>(std::stoi(escape.substr(1), nullptr, 16));
    } else {
      const auto letter = escape.find_first_of("xu");
      const int code = letter == std::string::npos
                           ? std::stoi(escape.substr(2))
                           : std::stoi(escape.substr(letter + 1), nullptr, 16);
      utf8::unchecked::append(static_cast<std::uint32_t>(code), std::back_inserter(text_));
    }
  }

  std::string text_;
  /// Decoded position to escaped position, at the start and after each escape.
  std::map<std::size_t, std::size_t> origins_{{0, 0}};
};

bool is_word_character(char c) { return static_cast<unsigned char>(c) < 0x80 && is_word_byte(c); }
bool is_token_character(char c) { return is_word_character(c) || c == '-' || c == '.'; }

/// An occurrence of all or part of a secret, with the text on each side.
struct Sighting {
  std::string_view before;
  std::string_view seen;
  std::string_view after;

  [[nodiscard]] bool is_whole_word() const {
    return (before.empty() || !is_word_character(before.back())) &&
           (after.empty() || !is_word_character(after.front()));
  }

  /// Whether the match is not part of a longer name, such as a module name or a path.
  [[nodiscard]] bool stands_alone() const {
    const auto joins = [](auto next, auto end) {
      if (next != end && (*next == '.' || *next == '-' || *next == '/')) ++next;
      return next != end && is_word_character(*next);
    };
    return !joins(before.rbegin(), before.rend()) && !joins(after.begin(), after.end());
  }

  /// Whether this fragment of `secret` must be masked. A short or ordinary fragment counts only
  /// next to a test runner's truncation mark, such as "...".
  [[nodiscard]] bool gives_away(std::string_view secret) const {
    constexpr std::size_t kLongPart = 20;
    constexpr std::size_t kRandomPart = 8;
    constexpr std::size_t kLongestWord = 9;
    if (seen.size() >= kLongPart || (seen.size() >= kRandomPart && looks_random(seen))) return true;
    const auto is_letter = [](unsigned char c) { return std::islower(c) != 0; };
    if (seen.size() <= kLongestWord && std::ranges::all_of(seen.substr(1), is_letter)) return false;
    static const RE2 cut{R"(\.\.\.|…|\[\d+ chars\])"};
    re2::StringPiece rest{after};
    return (secret.starts_with(seen) && RE2::Consume(&rest, cut)) ||
           (secret.ends_with(seen) &&
            (before.ends_with("...") || before.ends_with("…") || before.ends_with(" chars]")));
  }
};

struct SecretRule {
  const char* pattern;
  const char* replacement;
};

#define FLAKY_SECRET_NAME \
  R"([\w.-]*(?:token|secret|passw(?:or)?d|passphrase|api[_-]?key|access[_-]?key|private[_-]?key|account[_-]?key|credentials?)(?:[_-](?:key|base|id|value))*)"

// A secret may be cut off by the end of the text, so no rule needs a closing delimiter.
constexpr std::array kSecretRules{
    SecretRule{R"((?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|\z))",
               "[private key]"},
    // Environment dumps: Python's, then three or more upper-case names in a row, as lines or a map.
    SecretRule{R"(environ\(\{.*)", "[environment]"},
    SecretRule{
        R"((?m)(?:^(?:E +|[ \t]*(?:export |declare -x )?)[A-Z_][A-Z0-9_]+=.*\n?){3,}(?:^[\w.]+=.*\n?)*)",
        "[environment]\n"},
    SecretRule{R"((?:['"]?\b[A-Z_][A-Z0-9_]+['"]? ?(?::|=>) ?(?:'[^'\n]*'|"[^"\n]*"),?\s*){3,})",
               "[environment]"},
    SecretRule{R"((?:\b[A-Z_][A-Z0-9_]+=[^\s,]*,? ?){3,})", "[environment]"},
    SecretRule{R"((\b[a-zA-Z][a-zA-Z0-9+.-]*://)[^\s/'"<>]+@)", R"(\1***@)"},
    SecretRule{
        R"((?i)([?&;](?:sig|signature|key|code|auth|x-amz-signature|x-goog-signature)=)[^\s&'"<>]+)",
        R"(\1***)"},
    SecretRule{
        R"((https://(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/)[\w/-]+)",
        R"(\1***)"},
    SecretRule{
        R"(\b(?:gh[pousr]_[\w.-]{16,}|github_pat_\w{16,}|glpat-[\w-]{16,}|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,})"
        R"(|xox[abeprs]-[\w-]{10,}|sk-[\w-]{20,}|[sr]k_(?:live|test)_\w{10,}|npm_[A-Za-z0-9]{30,}|pypi-[\w-]{30,})"
        R"(|hf_[A-Za-z0-9]{30,}|SG\.[\w-]{16,}\.[\w-]{16,}|eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)?))",
        "***"},
    SecretRule{R"((?i)((?:authorization|cookie)['"]? ?(?::|=>|=) ?b?['"]?)[^\n'"]+)", R"(\1***)"},
    SecretRule{R"((\b[Bb]earer )[\w.~+/=-]{12,})", R"(\1***)"},
    SecretRule{R"((?i)()" FLAKY_SECRET_NAME R"(['"]? ?(?::|=>|=) ?b?)(?:(')[^'\n]+|(")[^"\n]+))",
               R"(\1\2\3***)"},
    SecretRule{R"((?i)()" FLAKY_SECRET_NAME R"(=)[^\s&,;'"=)][^\s&,;'"]*)", R"(\1***)"},
    // "token: " is often followed by prose, so mask only a word that contains a digit.
    SecretRule{R"((?i)()" FLAKY_SECRET_NAME
               R"((?:: | = ))(?:[^\s'"]{5,}\d[^\s'"]*|[^\s'"]*\d[^\s'"]{5,}))",
               R"(\1***)"},
    SecretRule{R"((?i)(--(?:password|token|api-key|secret) )[^\s-]\S*)", R"(\1***)"},
};

#undef FLAKY_SECRET_NAME

SecretMasker& registered_secrets() {
  static SecretMasker secrets;
  return secrets;
}

}  // namespace

SecretMasker::SecretMasker(const std::vector<Secret>& secrets)
    : may_have_place_(std::size_t{1} << kHashBits) {
  for (const Secret& secret : secrets) {
    const std::string& value = secret.value;
    add_spelling(secret, value);
    if (value.size() > kLongestEncoded) continue;
    // A password in a URL is percent-encoded.
    const std::string decoded = Unescaped{value}.text();
    add_spelling(secret, decoded);
    // The spellings in form data, in a Go subtest's name, and within shell quotes.
    add_spelling(secret, replace_all(value, " ", "+"));
    add_spelling(secret, replace_all(value, " ", "_"));
    add_spelling(secret, replace_all(value, "'", R"('\'')"));
    for (const std::size_t before : {0, 1, 2}) {
      const Secret encoded{secret.name, {}, std::max(secret.shape, Secret::Shape::phrase)};
      for (const std::string& bytes : {value, decoded}) {
        const std::string digits = base64_within(bytes, before);
        add_spelling(encoded, digits);
        add_spelling(encoded, replace_all(replace_all(digits, "+", "-"), "/", "_"));
      }
    }
  }
}

void SecretMasker::add_spelling(const Secret& secret, const std::string& spelling) {
  if (std::ranges::count(spellings_, spelling, &Secret::value) > 0) return;
  for (std::size_t at = 0; at + kRunBytes <= spelling.size(); ++at) {
    const std::uint32_t run = run_at(spelling, at);
    places_.emplace(run, Place{spellings_.size(), at});
    may_have_place_[hash_of(run)] = true;
  }
  spellings_.push_back({secret.name, spelling, secret.shape});
}

std::vector<SecretMasker::Match> SecretMasker::find_as_written(std::string_view text,
                                                               Kind kind) const {
  const std::size_t parameters = kind == Kind::name ? std::min(text.find('['), text.find('(')) : 0;
  std::vector<Match> matches;
  std::size_t widened = 0;
  for (std::size_t at = 0; at + kRunBytes <= text.size(); ++at) {
    const std::uint32_t run = run_at(text, at);
    if (!may_have_place_[hash_of(run)]) continue;
    for (auto [place, last] = places_.equal_range(run); place != last; ++place) {
      const auto [spelling, offset] = place->second;
      const Secret& secret = spellings_[spelling];
      const std::string_view value = secret.value;
      // Skip the middle of a match: each match is handled once, from its first byte.
      if (at > 0 && offset > 0 && text[at - 1] == value[offset - 1]) continue;
      const std::string_view rest = text.substr(at);
      const std::string_view seen{rest.begin(),
                                  std::ranges::mismatch(rest, value.substr(offset)).in1};
      const Sighting sighting{text.substr(0, at), seen, rest.substr(seen.size())};
      Match match{at, at + seen.size(), spelling};
      if (seen.size() < value.size()) {
        if (kind == Kind::name || secret.shape != Secret::Shape::key || !sighting.gives_away(value))
          continue;
        // Mask the adjoining characters too: they are the rest of this secret, or of a similar one.
        while (match.begin > widened && is_token_character(text[match.begin - 1])) --match.begin;
        widened = std::max(widened, match.end);
        while (widened < text.size() && is_token_character(text[widened])) ++widened;
        match.end = widened;
      } else if (secret.shape == Secret::Shape::word) {
        // In a test's name, mask the word only as a parameter. Elsewhere it is probably a
        // coincidence.
        const bool is_parameter = at > parameters && sighting.is_whole_word();
        if (kind == Kind::name ? !is_parameter : !sighting.stands_alone()) continue;
      }
      matches.push_back(match);
    }
  }
  return matches;
}

std::vector<SecretMasker::Match> SecretMasker::find(std::string_view text, Kind kind,
                                                    int unescapings) const {
  std::vector<Match> matches = find_as_written(text, kind);
  if (unescapings == 0 || !(contains(text, "%") || contains(text, "\\") || contains(text, "&")))
    return matches;
  const Unescaped plain{text};
  if (plain.text().size() == text.size()) return matches;
  for (const Match& match : find(plain.text(), kind, unescapings - 1))
    matches.push_back({plain.origin_of(match.begin), plain.origin_of(match.end), match.spelling});
  return matches;
}

std::string SecretMasker::mask(std::string_view text, Kind kind) const {
  if (empty()) return std::string{text};
  std::vector<Match> matches = find(text, kind, kMostUnescapings);
  std::ranges::sort(matches, {}, [&](const Match& match) {
    return std::tuple{match.begin, text.size() - match.end, match.spelling};
  });
  std::string masked;
  std::size_t done = 0;
  for (const Match& match : matches) {
    if (match.begin > done || masked.empty()) {
      masked.append(text.substr(done, match.begin - done));
      masked += kind == Kind::name ? "${" + spellings_[match.spelling].name + "}" : "***";
    }
    done = std::max(done, match.end);
  }
  return masked.append(text.substr(done));
}

std::string SecretMasker::mask_text(std::string_view text) const { return mask(text, Kind::text); }

std::string SecretMasker::mask_name(std::string_view name) const { return mask(name, Kind::name); }

void register_secrets(const Environment& environment) {
  registered_secrets() = SecretMasker{secrets_in(environment)};
}

const SecretMasker& known_secrets() { return registered_secrets(); }

std::string redact(std::string_view text) {
  // Most messages match none of these, which saves compiling the rules.
  static const RE2 suspicious{
      R"((?i:token|secret|passw|passphrase|key|credential|authorization|cookie|bearer|environ\()|://|[?&;][\w-]+=)"
      R"(|[A-Z0-9_]{2}['"]? ?(?:=|: ?['"])|[\w.-]{20}|xox|k_(?:live|test)_)"};
  std::string redacted = known_secrets().mask_text(text);
  if (!RE2::PartialMatch(redacted, suspicious)) return redacted;
  static const auto patterns = std::apply(
      [](const auto&... rule) { return std::array<RE2, sizeof...(rule)>{rule.pattern...}; },
      kSecretRules);
  for (std::size_t rule = 0; rule < patterns.size(); ++rule) {
    RE2::GlobalReplace(&redacted, patterns[rule], kSecretRules[rule].replacement);
  }
  return redacted;
}

}  // namespace flaky
