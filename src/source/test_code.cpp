#include "source/test_code.hpp"

#include <algorithm>
#include <cctype>
#include <functional>
#include <string>

#include "source/words.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace {
namespace coding {

std::size_t hash_of(std::string_view text) { return std::hash<std::string_view>{}(text); }

std::size_t combined(std::size_t a, std::size_t b) { return (a * 0x100000001b3U) ^ b ^ (a >> 29U); }

bool is_string(Node node) {
  return is_one_of(node.type(), {"string", "template_string"}) ||
         node.type().ends_with("string_literal");
}

/// Formatters change quotes, and with them what is escaped.
std::string unquoted(std::string_view literal) {
  std::string text{literal};
  std::erase_if(text, [](char c) { return c == '"' || c == '\'' || c == '`' || c == '\\'; });
  return text;
}

bool is_title(const std::string& token, const Definition& definition) {
  const std::string title = unquoted(definition.titles.back());
  if (!contains(title, "*")) return token == title;
  return std::ranges::all_of(split(title, '*'),
                             [&](std::string_view piece) { return contains(token, piece); });
}

bool is_in_every_test(std::string_view word) {
  return is_one_of(word, {"self", "it", "test", "Test", "t", "T", "testing", "done", "expect"});
}

}  // namespace coding
}  // namespace

double likeness(const Pieces& a, const Pieces& b) {
  std::size_t shared = 0;
  auto other = b.begin();
  for (const std::size_t piece : a) {
    while (other != b.end() && *other < piece) ++other;
    if (other == b.end() || *other != piece) continue;
    ++shared;
    ++other;
  }
  return shared == 0 ? 0
                     : 2.0 * static_cast<double>(shared) / static_cast<double>(a.size() + b.size());
}

Pieces words_of_name(std::string_view name) {
  std::string spaced;
  bool after_lower_case = false;
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isupper(byte) != 0 && after_lower_case) spaced += ' ';
    after_lower_case = std::islower(byte) != 0;
    spaced += std::isalnum(byte) != 0 || byte >= 0x80 ? letter : ' ';
  }
  spaced = lowercase(spaced);
  Pieces words;
  for (const std::string_view word : split(spaced, ' ')) {
    if (!is_one_of(word, {"", "test", "should"})) words.push_back(coding::hash_of(word));
  }
  std::ranges::sort(words);
  return words;
}

TestCode code_of(const Definition& definition, const SyntaxTree& file) {
  TestCode code;
  std::size_t previous = 0;
  bool has_met_title = false;
  const auto add = [&](std::string_view token) {
    const std::size_t hash = coding::hash_of(token);
    code.digest = coding::combined(code.digest, hash);
    code.pairs.push_back(coding::combined(std::exchange(previous, hash), hash));
  };
  const auto enter = [&](Node node) {
    const Span span = node.span();
    if (span.end <= definition.span.begin || span.begin >= definition.span.end || node.is_comment())
      return false;
    const bool is_string = coding::is_string(node);
    if (!is_string && !node.all_children().empty()) return true;
    const std::string token = is_string ? coding::unquoted(node.text()) : std::string{node.text()};
    const bool is_term = is_string || node.type().ends_with("identifier");
    if (is_term && !has_met_title && node.line() == definition.line &&
        coding::is_title(token, definition)) {
      has_met_title = true;
    } else if (is_string || !is_one_of(trim(token), {",", ";", ""})) {
      add(token);
      if (is_term && !coding::is_in_every_test(token)) code.terms.push_back(previous);
    }
    return false;
  };
  // In Python nothing else shows where a block ends.
  file.root().covering(definition.span).walk(enter, [&](Node node) {
    if (node.is("block") && definition.span.holds(node.span())) add("\n");
  });
  std::ranges::sort(code.pairs);
  std::ranges::sort(code.terms);
  return code;
}

}  // namespace flaky::source
