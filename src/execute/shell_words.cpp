#include "execute/shell_words.hpp"

#include <re2/re2.h>

#include "support/text.hpp"

namespace flaky::execute {
namespace {

/// Takes one piece of a word from the front of `rest`.
bool take_piece(re2::StringPiece& rest, std::string& word, bool& literal) {
  static const RE2 single_quoted{R"('([^']*)')"};
  static const RE2 double_quoted{R"re((?s)"((?:[^"\\`]|\\.)*)")re"};
  static const RE2 escaped{R"(\\(.))"};
  static const RE2 bare{R"(([^\s'"\\`|&;<>()]+))"};
  static const RE2 escape_in_quotes{R"(\\(?:(["\\$`])|\n))"};
  std::string piece;
  if (RE2::Consume(&rest, double_quoted, &piece)) {
    literal = literal && !contains(piece, "$");
    RE2::GlobalReplace(&piece, escape_in_quotes, R"(\1)");
  } else if (RE2::Consume(&rest, bare, &piece)) {
    literal = literal && piece.find_first_of("$*?[{~") == std::string::npos;
  } else if (!RE2::Consume(&rest, single_quoted, &piece) && !RE2::Consume(&rest, escaped, &piece)) {
    return false;
  }
  word += piece;
  return true;
}

}  // namespace

std::optional<ShellScript> read_shell_script(std::string_view text) {
  static const RE2 blank{R"([ \t\r]+|\\\r?\n|#.*)"};
  static const RE2 separator{R"(&&|;|\n)"};
  ShellScript script{.commands = {{}}};
  re2::StringPiece rest{text.data(), text.size()};
  while (!rest.empty()) {
    if (RE2::Consume(&rest, blank)) continue;
    if (RE2::Consume(&rest, separator)) {
      script.commands.emplace_back();
      continue;
    }
    std::string& word = script.commands.back().emplace_back();
    if (!take_piece(rest, word, script.literal)) return std::nullopt;
    while (take_piece(rest, word, script.literal)) continue;
    script.end = text.size() - rest.size();
  }
  std::erase(script.commands, Words{});
  if (script.commands.empty()) return std::nullopt;
  return script;
}

std::string shell_line(const Words& words) {
  static const RE2 plain{R"([\w@%+:,./-][\w@%+:,./=-]*)"};
  Words quoted;
  for (const std::string& word : words) {
    quoted.push_back(RE2::FullMatch(word, plain) ? word
                                                 : "'" + replace_all(word, "'", R"('\'')") + "'");
  }
  return join(quoted, " ");
}

}  // namespace flaky::execute
