#include "render/markdown.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/secrets.hpp"
#include "support/text.hpp"

namespace flaky::render::markdown {
namespace {

constexpr std::string_view kSpecial = "\\`*_[]<>&|~$";
// Escapes do not stop GitHub from linking mentions, references and URLs, but a word joiner does.
constexpr std::string_view kWordJoiner = "&#8288;";

/// Secrets are masked here too, since a text may come from an old comment or the quarantine list.
std::string shown_line(std::string_view plain) {
  return known_secrets().mask_text(trim(clean_line(plain)));
}

std::size_t longest_backtick_run(std::string_view plain) {
  std::size_t longest = 0;
  std::size_t run = 0;
  for (const char c : plain) {
    run = c == '`' ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  return longest;
}

bool starts_a_link(std::string_view before, char c, std::string_view after) {
  if (after.empty() || after[0] == ' ') return false;
  return c == '@' || c == '#' ||
         (c == ':' && (after.starts_with("//") || before.empty() || before.ends_with(' '))) ||
         (c == '.' && before.ends_with("www")) || (c == '-' && before.ends_with("GH"));
}

/// Entities mean the same in Markdown and in the HTML that Markdown allows.
std::string with_entities(std::string_view line, std::string_view special) {
  std::string escaped;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (special.find(c) != std::string_view::npos) {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    } else {
      escaped += c;
    }
    if (starts_a_link(line.substr(0, at), c, line.substr(at + 1))) escaped += kWordJoiner;
  }
  return escaped;
}

}  // namespace

std::string text(std::string_view plain) {
  std::string escaped = with_entities(shown_line(plain), kSpecial);
  // At the start of a line these would open a heading, a list or a rule.
  const auto first = escaped.find_first_not_of("0123456789");
  if (first == std::string::npos) return escaped;
  const std::string_view openers = first == 0 ? "#-+=" : ".)";
  const bool decimal = first != 0 && first + 1 < escaped.size() && escaped[first + 1] != ' ';
  if (!decimal && openers.find(escaped[first]) != std::string_view::npos)
    escaped.insert(first, 1, '\\');
  return escaped;
}

std::string prose(std::string_view sentence) {
  const std::string line = shown_line(sentence);
  std::string out;
  std::string_view rest = line;
  while (true) {
    const auto open = rest.find('`');
    const auto close = open == std::string_view::npos ? open : rest.find('`', open + 1);
    const std::string span =
        close == std::string_view::npos ? "" : code(rest.substr(open + 1, close - open - 1));
    // Keep the text whole if the span is empty, or its two halves could join into a mention.
    const std::string_view words = span.empty() ? rest : rest.substr(0, open);
    out += out.empty() ? text(words) + (words.ends_with(' ') ? " " : "")
                       : with_entities(words, kSpecial);
    if (span.empty()) return out;
    out += span;
    rest.remove_prefix(close + 1);
  }
}

std::string code(std::string_view plain, std::size_t max_bytes) {
  const std::string line = truncate(shown_line(plain), max_bytes);
  if (line.empty()) return "";
  // Use HTML here. No code span shows "|" correctly both inside and outside a table, and code that
  // reads the raw text could mistake "<!--" or a closing tag for ours.
  if (contains(line, "|") || contains(line, "<!--") || contains(line, "</")) {
    return "<code>" + with_entities(line, kSpecial) + "</code>";
  }
  const std::size_t ticks = longest_backtick_run(line);
  const std::string fence(ticks + 1, '`');
  return fmt::format("{0}{1}{2}{1}{0}", fence, ticks > 0 ? " " : "", line);
}

std::string code_block(std::string_view plain, std::string_view language) {
  const std::string clean = known_secrets().mask_text(clean_text(plain));
  const std::string fence(std::max<std::size_t>(longest_backtick_run(clean) + 1, 3), '`');
  return fmt::format("{0}{1}\n{2}{3}{0}\n", fence, language, clean,
                     clean.ends_with('\n') ? "" : "\n");
}

std::string link(std::string_view label, std::string_view url) {
  if (!url.starts_with("https://") && !url.starts_with("http://")) return std::string{label};
  std::string target;
  for (const char c : url) {
    const bool safe = c > ' ' && c <= '~' && !contains("()<>[]\"'`|\\", std::string_view{&c, 1});
    target += safe ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return fmt::format("[{}]({})", label, target);
}

std::string table_row(const std::vector<std::string>& cells) {
  return "| " + join(cells, " | ") + " |\n";
}

std::string table_head(const std::vector<std::string>& headings) {
  std::vector<std::string> names;
  std::vector<std::string> rules;
  for (const std::string& heading : headings) {
    const bool right = heading.ends_with(':');
    names.push_back(heading.substr(0, heading.size() - (right ? 1 : 0)));
    rules.emplace_back(right ? "--:" : "---");
  }
  return table_row(names) + table_row(rules);
}

std::string details(std::string_view summary, std::string_view body) {
  return fmt::format("<details>\n<summary>{}</summary>\n\n{}\n\n</details>\n",
                     with_entities(clean_line(summary), "<>&"), trim(body));
}

}  // namespace flaky::render::markdown
