#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace flaky::source {

using Words = std::initializer_list<std::string_view>;

bool is_one_of(std::string_view word, Words words);
bool contains_any(std::string_view text, Words pieces);
/// Whether `word` occurs in `text`, other than inside a longer identifier.
bool contains_word(std::string_view text, std::string_view word);
/// "test_x" of "test_x[1]".
std::string_view leading_identifier(std::string_view text);
/// "c" of "a.b.c".
std::string_view last_dotted(std::string_view text);
/// Without what a formatter changes: spaces, commas, semicolons and quotes.
std::string without_layout(std::string_view code);
/// Whether two short pieces of code differ only in what a formatter changes.
bool same_code(std::string_view left, std::string_view right);

}  // namespace flaky::source
