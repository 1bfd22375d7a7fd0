#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "source/syntax.hpp"

// Edits to text that leave every other byte as it is.
namespace flaky::source {

struct Splice {
  Span replaced;
  std::string text;
};

struct BlankLines {
  std::size_t above = 0;
  std::size_t below = 0;
};

Splice insertion(std::size_t at, std::string text);
/// The splices must not overlap. Insertions at one place keep their order.
std::string spliced(std::string_view text, std::vector<Splice> splices);

/// Where the line that holds `at` starts; on the first line, after any byte-order mark.
std::size_t line_start(std::string_view text, std::size_t at);
/// Where the next line starts, or the end of the text.
std::size_t next_line(std::string_view text, std::size_t at);
std::string_view indent_at(std::string_view text, std::size_t at);
/// Whether only indentation comes before `at` on its line.
bool starts_line(std::string_view text, std::size_t at);
/// Inserts `lines`, written with line feeds, at `at` with the line ending used there.
Splice insert_lines(std::string_view text, std::size_t at, std::string_view lines);
/// Puts `line` above the line that holds `at`, indented alike.
Splice insert_above(std::string_view text, std::size_t at, std::string_view line);
/// Deletes `span`, with its lines if nothing else is on them.
Splice erase(std::string_view text, Span span);
/// As `erase`, and also deletes up to `blank` blank lines above and below.
Splice erase_lines(std::string_view text, Span span, BlankLines blank);
/// Deletes one of a list's items with the comma that joins it to the others.
Splice erase_item(Node list, Node item);
/// One level of indentation as this file writes it, judging by the lines of `sample`.
std::string indent_unit(std::string_view text, Span sample, std::string_view fallback);

}  // namespace flaky::source
