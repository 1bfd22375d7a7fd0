#include "render/digest.hpp"

#include <fmt/format.h>

#include <array>

#include "render/markdown.hpp"
#include "render/phrases.hpp"
#include "render/sections.hpp"
#include "render/totals.hpp"
#include "support/timestamps.hpp"

namespace flaky::render {
namespace {

using Kind = DigestItem::Kind;

struct KindWords {
  const char* key;
  const char* title;
  const char* counted;
};
constexpr std::array kKinds{KindWords{"newly_flaky", "Newly flaky", "newly flaky"},
                            KindWords{"worse", "Worse", "worse"},
                            KindWords{"fixed", "Fixed", "fixed"},
                            KindWords{"overdue", "Too long in quarantine", "overdue"}};

const KindWords& words_for(Kind kind) { return kKinds.at(static_cast<std::size_t>(kind)); }

std::string detail_of(const DigestItem& item) {
  switch (item.kind) {
    case Kind::newly_flaky:
      return item.rate.failures > 0 ? "flaked in " + share_of_runs(item.rate) : "shown to be flaky";
    case Kind::worse:
      if (item.broken) return "was flaky, and now fails every run";
      return fmt::format("flaked in {}, up from {}", share_of_runs(item.rate),
                         percent(item.rate_before.value()));
    case Kind::fixed:
      return item.days ? "fixed after " + days_words(*item.days) : "released from quarantine";
    case Kind::overdue: break;
  }
  return "in quarantine for " + days_words(item.days.value_or(0));
}

json::object item_json(const DigestItem& item) {
  json::object object{
      {"id", item.test}, {"owners", json::value_from(item.owners)}, {"detail", detail_of(item)}};
  const auto counts = [](const FailureRate& rate) {
    return json::object{{"failures", rate.failures}, {"executions", rate.executions}};
  };
  if (!item.repository.empty()) object["repository"] = item.repository;
  if (item.kind <= Kind::worse) object["rate"] = counts(item.rate);
  if (item.kind == Kind::worse) {
    object["rate_before"] = counts(item.rate_before);
    object["broken"] = item.broken;
  }
  if (item.days) object["days"] = static_cast<std::int64_t>(*item.days);
  return object;
}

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

/// As many lines as fit, and then a count of the rest.
std::vector<std::string> lines_of(const DigestWords::Section& section) {
  std::vector<std::string> lines;
  std::size_t bytes = 0;
  for (const auto& [test, whose, detail] : section.lines) {
    std::string line =
        unlinked(fmt::format("• {}{}: {}", truncate(test, 200),
                             whose.empty() ? "" : " (" + truncate(whose, 100) + ")", detail));
    // Measure the line as escaped for Slack, which is its longest form.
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

/// `text` is read as markup, so it must not contain users' text.
json::object slack_markup(std::string_view text) {
  return {{"type", "section"}, {"text", {{"type", "mrkdwn"}, {"text", text}, {"verbatim", true}}}};
}

/// Unlike a `TextBlock`, a `TextRun` is not Markdown.
json::object teams_line(std::string_view text, bool is_heading, std::string_view spacing) {
  const json::object run{
      {"type", "TextRun"}, {"text", text}, {"weight", is_heading ? "bolder" : "default"}};
  return {{"type", "RichTextBlock"}, {"spacing", spacing}, {"inlines", json::array{run}}};
}

}  // namespace

DigestWords words_of(const Digest& digest) {
  const std::string whose = digest.owner == "none" ? " with no owner"
                            : digest.owner.empty() ? ""
                                                   : " of " + digest.owner;
  DigestWords words{.title = clean_line(fmt::format("Flaky tests{}{}{}, {}", truncate(whose, 50),
                                                    digest.subject.empty() ? "" : " in ",
                                                    truncate(digest.subject, 50),
                                                    describe_period(digest.start, digest.end)))};
  std::vector<std::string> counts;
  for (const KindWords& kind : kKinds) {
    std::vector<DigestWords::Line> lines;
    for (const DigestItem& item : digest.items) {
      if (&words_for(item.kind) != &kind) continue;
      std::vector<std::string> labels{item.repository,
                                      digest.owner.empty() ? join(item.owners, " ") : ""};
      lines.push_back({item.test, join_present(labels, ", "), detail_of(item)});
    }
    if (lines.empty()) continue;
    counts.push_back(fmt::format("{} {}", with_commas(lines.size()), kind.counted));
    words.sections.push_back(
        {fmt::format("{} ({})", kind.title, with_commas(lines.size())), std::move(lines)});
  }
  words.headline = counts.empty() ? "No test is newly flaky, worse, fixed or overdue."
                                  : join(counts, ", ") + ".";
  std::vector<std::string> totals = describe_costs(digest.totals);
  totals.insert(totals.begin(), "In all, " + describe_tests(digest.totals));
  if (digest.direction.way != Direction::Way::unknown)
    totals.insert(totals.begin(), describe(digest.direction));
  words.totals = join(totals, " ");
  return words;
}

std::string console_digest(const Digest& digest, Ink ink) {
  const DigestWords words = words_of(digest);
  std::string out =
      fmt::format("{}\n{}\n{}\n", ink.bold(Ink::plain(words.title)), words.headline, words.totals);
  for (const auto& [title, lines] : words.sections) {
    out += fmt::format("\n{}:\n", title);
    for (const auto& [test, whose, detail] : lines)
      out += fmt::format("  - {}{}: {}\n", ink.bold(Ink::plain(test)),
                         whose.empty() ? "" : " (" + Ink::plain(whose) + ")", detail);
  }
  return out;
}

std::string markdown_digest(const Digest& digest, std::size_t max_bytes) {
  const DigestWords words = words_of(digest);
  std::string out = fmt::format("### {}\n\n**{}** {}\n\n", markdown::text(words.title),
                                words.headline, words.totals);
  for (const DigestWords::Section& section : words.sections) {
    const auto item = [](const DigestWords::Line& line) {
      const auto& [test, whose, detail] = line;
      return fmt::format("- {}{}: {}\n", markdown::code(test),
                         whose.empty() ? "" : " (" + markdown::code(whose) + ")", detail);
    };
    out += fmt::format("**{}**\n\n{}\n", section.title,
                       sections::as_many_as_fit(section.lines, max_bytes / 5, item));
  }
  return out;
}

json::object digest_json(const Digest& digest) {
  const DigestWords words = words_of(digest);
  json::object object{
      {"schema", 1},
      {"text", fmt::format("Flaky tests: {} {}", words.headline, words.totals)},
      {"changed", !digest.items.empty()},
      {"subject", clean_line(digest.subject)},
      {"owner", clean_line(digest.owner)},
      {"url", digest.url},
      {"period",
       {{"start", format_timestamp(digest.start)}, {"end", format_timestamp(digest.end)}}}};
  for (const KindWords& kind : kKinds) object[kind.key].emplace_array();
  for (const DigestItem& item : digest.items)
    object[words_for(item.kind).key].as_array().push_back(item_json(item));
  object["direction"] = direction_json(digest.direction);
  json::object totals = totals_json(digest.totals);
  totals.erase("direction");
  object["totals"] = std::move(totals);
  return object;
}

json::object slack_message(const Digest& digest) {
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
