#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

/// The only ways for users' text to enter Markdown. What they return forms no markup, HTML,
/// mention or issue reference of its own.
namespace flaky::render::markdown {

/// GitHub refuses a longer comment or pull request body.
inline constexpr std::size_t kBodyBytes = 65'000;

/// Prose on one line.
std::string text(std::string_view plain);
/// As `text`, for a sentence with code in backticks.
std::string prose(std::string_view sentence);
/// Inline code on one line, cut to `max_bytes`. Safe in a table cell too.
std::string code(std::string_view plain, std::size_t max_bytes = 300);
/// A fenced block that ends in a line feed. `language` must not be users' text. The content is not
/// escaped, so our hidden markers must be found by their position in a body, not by searching.
std::string code_block(std::string_view plain, std::string_view language = "text");
/// `label` is Markdown already. Returns just the label unless `url` is an http(s) address.
std::string link(std::string_view label, std::string_view url);

/// Cells are Markdown already. A heading that ends in ':' aligns its column right.
std::string table_head(const std::vector<std::string>& headings);
std::string table_row(const std::vector<std::string>& cells);
/// A collapsed section. `summary` is plain text; `body` is Markdown.
std::string details(std::string_view summary, std::string_view body);

}  // namespace flaky::render::markdown
