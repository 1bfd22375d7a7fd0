#include "mining/tracker_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "mining/cache.hpp"
#include "mining/report_json.hpp"
#include "support/log.hpp"
#include "support/progress.hpp"
#include "support/text.hpp"

namespace flaky::mining {
namespace {

/// What has been read, by time of last update: all up to `newest`, but for the gap.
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

  /// The first reading goes back from the newest, since those matter most. A query has `since` but
  /// no `until`, so what that leaves is later read from the other end.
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

  /// Returns false where the requests ran out before the list did, or before `wants_more` said no.
  bool read(const ReportQuery& query, const std::function<bool(const Report&)>& wants_more) {
    if (tracker_.requests() >= last_request_) return false;
    bool finished = true;
    tracker_.list(query, [&](ReportPage page) {
      bool more = true;
      for (Report& report : page.reports) {
        more = wants_more(report) && more;
        reports_[report.number] = std::move(report);
      }
      // Numbers are given out in order, so the highest is about how many there are.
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

TrackerReading read_tracker(IssueTracker& tracker, const std::filesystem::path& cache_file,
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
