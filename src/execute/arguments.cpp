#include "execute/arguments.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace flaky::execute {
namespace {

bool is_one_of(std::string_view word, FlagNames names) {
  return std::ranges::find(names, word.substr(0, word.find('='))) != names.end();
}

}  // namespace

bool has_flag(const Words& words, FlagNames names) {
  return std::ranges::any_of(words,
                             [&](const std::string& word) { return is_one_of(word, names); });
}

std::optional<std::string> flag_value(const Words& words, FlagNames names) {
  for (std::size_t at = words.size(); at-- > 0;) {
    if (!is_one_of(words[at], names)) continue;
    const auto equals = words[at].find('=');
    if (equals != std::string::npos) return words[at].substr(equals + 1);
    return at + 1 < words.size() ? words[at + 1] : "";
  }
  return std::nullopt;
}

void erase_switches(Words& words, FlagNames names) {
  std::erase_if(words, [&](const std::string& word) { return is_one_of(word, names); });
}

void erase_options(Words& words, FlagNames names) {
  for (auto word = words.begin(); word != words.end();) {
    if (!is_one_of(*word, names)) {
      ++word;
      continue;
    }
    const bool value_follows = !contains(*word, "=") && word + 1 != words.end();
    word = words.erase(word, word + (value_follows ? 2 : 1));
  }
}

std::string regex_escaped(std::string_view text) {
  std::string pattern;
  for (const char letter : text) {
    if (contains(R"(\^$.|?*+()[]{})", {&letter, 1})) pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

}  // namespace flaky::execute
