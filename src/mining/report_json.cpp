#include "mining/report_json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <utility>

#include "support/error.hpp"
#include "support/text.hpp"

namespace flaky::mining {
namespace {

constexpr std::size_t kKeptBodyBytes = 20'000;

std::string either_text(const json::value& item, std::string_view key, std::string_view other) {
  std::string text = json_text(item, key);
  return text.empty() ? json_text(item, other) : text;
}

/// Of a list whose items are strings, or objects with the string under `key`.
std::vector<std::string> texts_under(const json::array& items, std::string_view key) {
  std::vector<std::string> texts;
  for (const json::value& item : items) {
    texts.push_back(item.is_string() ? std::string{item.get_string()} : json_text(item, key));
  }
  return texts;
}

void read_state(const json::value& item, Report& report) {
  const std::string state = json_text(item, "state");
  const json::value& nested = json_at(item, "pull_request");
  const json::object* fields = (nested.is_object() ? nested : item).if_object();
  const json::value* merged_at = fields == nullptr ? nullptr : fields->if_contains("merged_at");
  report.pull_request = nested.is_object() || merged_at != nullptr || state == "MERGED" ||
                        json_flag(item, "pull_request") || json_flag(item, "isPullRequest") ||
                        contains(report.url, "/pull/");
  report.open = state == "open" || state == "OPEN";
  report.abandoned = report.pull_request && !report.open &&
                     (state == "CLOSED" || (merged_at != nullptr && merged_at->is_null()));
}

class ExportReader {
 public:
  ExportReader(std::string_view text, std::string_view source) : text_{text}, source_{source} {}

  std::vector<Report> read() && {
    if (text_.starts_with("\x1f\x8b")) refuse("it is compressed; unpack it with gunzip first");
    if (text_.starts_with("\xFF\xFE") || text_.starts_with("\xFE\xFF")) {
      refuse("it is UTF-16; save it as UTF-8");
    }
    if (text_.starts_with("\xEF\xBB\xBF")) at_ = 3;
    json::parser parser;
    std::vector<unsigned char> scratch(std::size_t{1} << 16);
    while ((at_ = text_.find_first_not_of(" \t\r\n", at_)) != std::string_view::npos) {
      json::monotonic_resource memory{scratch.data(), scratch.size()};
      parser.reset(&memory);
      boost::system::error_code fault;
      const std::size_t used = parser.write_some(text_.substr(at_), fault);
      if (fault) {
        parser.reset();
        at_ += used;
        refuse("not valid JSON. An export is UTF-8, with one issue or pull request a line");
      }
      take_all(parser.release());
      at_ += used;
    }
    return std::move(reports_);
  }

 private:
  [[noreturn]] void refuse(std::string_view problem) const {
    const auto line = std::ranges::count(trim_end(text_.substr(0, at_ + 1)), '\n') + 1;
    throw Error{fmt::format("{}:{}: {}.", source_, line, problem)};
  }

  static std::string_view trim_end(std::string_view text) {
    return text.substr(0, text.find_last_not_of("\r\n") + 1);
  }

  /// An item, a page of them, the pages of `gh api --slurp`, or a search's answer.
  void take_all(const json::value& value) {
    const json::array* items =
        value.is_array() ? value.if_array() : json_at(value, "items").if_array();
    if (items == nullptr) return take(value);
    for (const json::value& item : *items) {
      if (!item.is_array()) {
        take(item);
        continue;
      }
      for (const json::value& inner : item.get_array()) take(inner);
    }
  }

  void take(const json::value& item) {
    Report report = report_from_json(item);
    if (report.number < 0 || (report.number == 0 && !json_integer(item, "number"))) {
      refuse("an item has no \"number\". With gh, ask for --json number,title,body");
    }
    const auto [place, is_new] = places_.try_emplace(report.number, reports_.size());
    if (is_new) {
      reports_.push_back(std::move(report));
    } else if (reports_[place->second].updated_at <= report.updated_at) {
      reports_[place->second] = std::move(report);
    }
  }

  std::string_view text_;
  std::string_view source_;
  std::size_t at_ = 0;
  std::vector<Report> reports_;
  boost::unordered_flat_map<std::int64_t, std::size_t> places_;
};

}  // namespace

Report report_from_json(const json::value& item) {
  const auto number = json_integer(item, "number");
  Report report{.number = number ? *number : parse_integer(json_text(item, "number")).value_or(0),
                .title = json_text(item, "title"),
                .body = json_text(item, "body"),
                .labels = texts_under(json_array(item, "labels"), "name"),
                .url = either_text(item, "html_url", "url"),
                .updated_at = either_text(item, "updated_at", "updatedAt"),
                .comments = texts_under(json_array(item, "comments"), "body")};
  if (report.body.size() > kKeptBodyBytes) report.body = truncate(report.body, kKeptBodyBytes);
  report.uncommented = json_integer(item, "comments") == 0;
  for (const json::value& pull : json_array(item, "closedByPullRequestsReferences")) {
    report.closed_by = json_integer(pull, "number").value_or(0);
  }
  read_state(item, report);
  return report;
}

json::value report_to_json(const Report& report) {
  json::object item{{"number", report.number},
                    {"title", report.title},
                    {"body", report.body},
                    {"html_url", report.url},
                    {"state", report.open ? "open" : "closed"},
                    {"updated_at", report.updated_at}};
  if (report.uncommented) item["comments"] = 0;
  item["labels"] = json::array(report.labels.begin(), report.labels.end());
  if (report.pull_request) item["pull_request"].emplace_object();
  if (report.abandoned) item["pull_request"].as_object()["merged_at"] = nullptr;
  return item;
}

std::vector<Report> read_export(std::string_view text, std::string_view source) {
  return ExportReader{text, source}.read();
}

}  // namespace flaky::mining
