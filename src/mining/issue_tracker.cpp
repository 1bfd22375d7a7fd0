#include "mining/issue_tracker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <utility>

#include "mining/cache.hpp"
#include "support/log.hpp"
#include "support/progress.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::mining {
namespace {

constexpr std::size_t kKeptBodyBytes = 20'000;

std::string either_text(const json::value& item, std::string_view key, std::string_view other) {
  std::string text = json_text(item, key);
  return text.empty() ? json_text(item, other) : text;
}

/// The strings in a list whose items are strings, or objects with the string under `key`.
std::vector<std::string> texts_under(const json::array& items, std::string_view key) {
  return transformed(items,
                     [&](auto& item) { return json_text(item, item.is_string() ? "" : key); });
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

/// The range of update times already read: everything up to `newest`, except the gap.
struct Coverage {
  std::string newest;
  std::string gap_start;
  /// Empty where there is no gap.
  std::string gap_end;
};

class TrackerReader {
 public:
  TrackerReader(IssueTracker& tracker, std::uint64_t max_requests)
      : tracker_{tracker}, last_request_{tracker.requests() + max_requests} {}

  void load(std::string_view stored, const std::string& source) {
    const std::size_t end = std::min(stored.find('\n'), stored.size());
    const json::value head = parse_json(stored.substr(0, end), source);
    const auto reports = read_export(stored.substr(end), source);
    if (json_integer(head, "reports") != static_cast<std::int64_t>(reports.size())) {
      throw Error{source + " is incomplete."};
    }
    for (const Report& report : reports) reports_[report.number] = report;
    coverage_ = {json_text(head, "newest"), json_text(head, "gap_start"),
                 json_text(head, "gap_end")};
  }

  [[nodiscard]] std::string stored() const {
    std::string lines = json::serialize(json::object{{"reports", reports_.size()},
                                                     {"newest", coverage_.newest},
                                                     {"gap_start", coverage_.gap_start},
                                                     {"gap_end", coverage_.gap_end}});
    for (const auto& [number, report] : reports_) {
      lines += "\n" + json::serialize(report_to_json(report));
    }
    return lines + "\n";
  }

  /// The first read goes from newest to oldest, since new reports matter most. The API has `since`
  /// but no `until`, so any remaining gap is later filled from its oldest end.
  bool update() {
    if (coverage_.newest.empty()) return read_newest_first();
    const bool caught_up = read({.since = coverage_.newest}, [&](const Report& report) {
      coverage_.newest = std::max(coverage_.newest, report.updated_at);
      return true;
    });
    return caught_up && (coverage_.gap_end.empty() || fill_gap());
  }

  bool read_open(std::uint64_t more_requests) {
    last_request_ += more_requests;
    return read({.newest_first = true, .open_only = true}, [](const Report&) { return true; });
  }

  [[nodiscard]] bool empty() const { return reports_.empty(); }

  TrackerReading finish(std::string gap) && {
    TrackerReading reading{.gap = std::move(gap)};
    for (auto& [number, report] : reports_) reading.reports.push_back(std::move(report));
    return reading;
  }

 private:
  bool read_newest_first() {
    const bool whole = read({.newest_first = true}, [&](const Report& report) {
      coverage_.newest = std::max(coverage_.newest, report.updated_at);
      coverage_.gap_end = report.updated_at;
      return true;
    });
    if (whole) coverage_.gap_end.clear();
    return whole;
  }

  bool fill_gap() {
    const bool filled = read({.since = coverage_.gap_start}, [&](const Report& report) {
      coverage_.gap_start = report.updated_at;
      return report.updated_at <= coverage_.gap_end;
    });
    if (filled) coverage_ = {.newest = coverage_.newest};
    return filled;
  }

  /// Returns false if the request limit stopped the reading early.
  bool read(const ReportQuery& query, const std::function<bool(const Report&)>& wants_more) {
    if (tracker_.requests() >= last_request_) return false;
    bool finished = true;
    tracker_.list(query, [&](ReportPage page) {
      bool more = true;
      for (Report& report : page.reports) {
        more = wants_more(report) && more;
        reports_[report.number] = std::move(report);
      }
      // Numbers are sequential, so the highest approximates the total.
      if (!empty())
        progress_.show(reports_.size(), static_cast<std::size_t>(reports_.rbegin()->first));
      const bool may_ask = tracker_.requests() < last_request_;
      finished = !more || may_ask || !page.full;
      return more && may_ask;
    });
    return finished;
  }

  IssueTracker& tracker_;
  std::uint64_t last_request_;
  Progress progress_{"Reading issues and pull requests"};
  std::map<std::int64_t, Report> reports_;
  Coverage coverage_;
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

TrackerReading read_tracker(IssueTracker& tracker, const fs::path& cache_file,
                            std::uint64_t max_requests) {
  TrackerReader reader{tracker, max_requests};
  try {
    if (const auto stored = read_cache(cache_file); !stored.empty())
      reader.load(stored, cache_file);
  } catch (const Error& error) {
    log::warn(fmt::format("The cache is damaged, so the tracker is read anew: {}", error.what()));
  }
  std::string gap;
  try {
    if (!reader.update()) gap = fmt::format("--max-requests is {}.", max_requests);
  } catch (const TrackerUnavailable& error) {
    // Not for other errors: a copy is no answer for somebody whom the repository now refuses.
    if (reader.empty()) throw;
    gap = error.what();
  }
  write_cache(cache_file, reader.stored());
  return std::move(reader).finish(std::move(gap));
}

TrackerReading sample_tracker(IssueTracker& tracker, std::uint64_t max_requests) {
  const std::uint64_t for_open = max_requests / 2;
  TrackerReader reader{tracker, max_requests - for_open};
  const bool enough = reader.update() || reader.read_open(for_open);
  return std::move(reader).finish(enough ? "" : "not every open issue was read");
}

}  // namespace flaky::mining
