#include "render/chat_messages.hpp"

#include <fmt/format.h>

#include "render/digest.hpp"
#include "support/text.hpp"

namespace flaky::render {
namespace {
namespace chatting {

/// Slack allows a block 3,000 characters, and refuses about 13,000 in all. Teams refuses 28 KB,
/// counted in UTF-16. Four sections of this size stay inside all three.
constexpr std::size_t kSectionBytes = 2000;
constexpr std::size_t kLinesInASection = 10;
constexpr std::size_t kSlackHeaderLength = 150;
constexpr std::string_view kLinkLabel = "Full results";

/// A word joiner breaks what would start a mention, a tag or one of Teams' `{{DATE()}}` calls.
std::string unlinked(std::string_view text) {
  std::string out;
  for (const char letter : clean_line(text)) {
    out += letter;
    if (contains("@<{", std::string_view{&letter, 1})) out += "\u2060";
  }
  return out;
}

std::string slack_escaped(std::string_view text) {
  return replace_all(replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

/// As many as fit, and then how many were left out.
std::vector<std::string> lines_of(const DigestWords::Section& section) {
  std::vector<std::string> lines;
  std::size_t bytes = 0;
  for (const auto& [test, whose, detail] : section.lines) {
    std::string line =
        unlinked(fmt::format("• {}{}: {}", truncate(test, 200),
                             whose.empty() ? "" : " (" + truncate(whose, 100) + ")", detail));
    // Slack's escapes make it longest.
    bytes += json::serialize(json::string_view{slack_escaped(line)}).size();
    if (bytes > kSectionBytes || lines.size() == kLinesInASection) {
      lines.push_back(
          fmt::format("… and {} more", with_commas(section.lines.size() - lines.size())));
      break;
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

json::object slack_block(std::string_view type, std::string_view text) {
  return {{"type", type}, {"text", {{"type", "plain_text"}, {"text", text}, {"emoji", false}}}};
}

/// `text` is ours.
json::object slack_markup(std::string_view text) {
  return {{"type", "section"}, {"text", {{"type", "mrkdwn"}, {"text", text}, {"verbatim", true}}}};
}

/// Unlike a `TextBlock`, a `TextRun` is not Markdown.
json::object teams_line(std::string_view text, bool is_heading, std::string_view spacing) {
  const json::object run{
      {"type", "TextRun"}, {"text", text}, {"weight", is_heading ? "bolder" : "default"}};
  return {{"type", "RichTextBlock"}, {"spacing", spacing}, {"inlines", json::array{run}}};
}

}  // namespace chatting
}  // namespace

json::object slack_message(const Digest& digest) {
  using namespace chatting;
  const DigestWords words = words_of(digest);
  json::array blocks{
      slack_block("header", truncate(slack_escaped(unlinked(words.title)), kSlackHeaderLength)),
      slack_markup(fmt::format("*{}* {}", words.headline, words.totals))};
  for (const DigestWords::Section& section : words.sections) {
    blocks.push_back(slack_markup(fmt::format("*{}*", section.title)));
    blocks.push_back(slack_block("section", slack_escaped(join(lines_of(section), "\n"))));
  }
  if (!digest.url.empty())
    blocks.push_back(slack_markup(fmt::format("<{}|{}>", slack_escaped(digest.url), kLinkLabel)));
  return {{"text", "Flaky tests: " + words.headline}, {"blocks", std::move(blocks)}};
}

json::object teams_message(const Digest& digest) {
  using namespace chatting;
  const DigestWords words = words_of(digest);
  json::array body{teams_line(unlinked(words.title), true, "default"),
                   teams_line(words.headline + " " + words.totals, false, "default")};
  for (const DigestWords::Section& section : words.sections) {
    body.push_back(teams_line(section.title, true, "medium"));
    for (const std::string& line : lines_of(section))
      body.push_back(teams_line(line, false, "small"));
  }
  json::object card{{"$schema", "http://adaptivecards.io/schemas/adaptive-card.json"},
                    {"type", "AdaptiveCard"},
                    {"version", "1.2"},
                    {"body", std::move(body)}};
  if (!digest.url.empty())
    card["actions"] = json::array{
        json::object{{"type", "Action.OpenUrl"}, {"title", kLinkLabel}, {"url", digest.url}}};
  const json::object attachment{{"contentType", "application/vnd.microsoft.card.adaptive"},
                                {"contentUrl", nullptr},
                                {"content", std::move(card)}};
  return {{"type", "message"}, {"attachments", json::array{attachment}}};
}

}  // namespace flaky::render
