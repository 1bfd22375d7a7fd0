#include "app/mining/tracker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "app/mining/cache.hpp"
#include "mining/report_json.hpp"
#include "net/url.hpp"
#include "support/log.hpp"
#include "support/progress.hpp"
#include "support/text.hpp"

namespace flaky::app::mining {
namespace {

using flaky::mining::Report;

constexpr std::size_t kFullPage = 100;

/// What has been read, by time of last update: all up to `newest`, but for the gap.
struct Coverage {
  std::string newest;
  std::string gap_start;
  /// Empty where there is no gap.
  std::string gap_end;
};

class TrackerReader {
 public:
  TrackerReader(github::Client& client, std::uint64_t max_requests)
      : client_{client}, last_request_{client.requests() + max_requests} {}

  void load(std::string_view stored, const std::string& source) {
    const std::size_t end = std::min(stored.find('\n'), stored.size());
    const json::value head = parse_json(stored.substr(0, end), source);
    const auto reports = flaky::mining::read_export(stored.substr(end), source);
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
      lines += "\n" + json::serialize(flaky::mining::report_to_json(report));
    }
    return lines + "\n";
  }

  /// The first reading goes back from the newest, since those matter most. The API has `since` but
  /// no `until`, so what that leaves is later read from the other end.
  bool update() {
    if (coverage_.newest.empty()) return read_newest_first();
    const bool caught_up = read(onward_from(coverage_.newest), [&](const Report& report) {
      coverage_.newest = std::max(coverage_.newest, report.updated_at);
      return true;
    });
    return caught_up && (coverage_.gap_end.empty() || fill_gap());
  }

  bool read_open(std::uint64_t more_requests) {
    last_request_ += more_requests;
    return read("state=open&sort=updated&direction=desc", [](const Report&) { return true; });
  }

  [[nodiscard]] bool empty() const { return reports_.empty(); }

  Tracker finish(std::string gap) && {
    Tracker tracker{.gap = std::move(gap)};
    for (auto& [number, report] : reports_) tracker.reports.push_back(std::move(report));
    return tracker;
  }

 private:
  static std::string onward_from(const std::string& time) {
    return "state=all&sort=updated&direction=asc" +
           (time.empty() ? "" : "&since=" + net::url_encode(time));
  }

  bool read_newest_first() {
    const bool whole = read("state=all&sort=updated&direction=desc", [&](const Report& report) {
      coverage_.newest = std::max(coverage_.newest, report.updated_at);
      coverage_.gap_end = report.updated_at;
      return true;
    });
    if (whole) coverage_.gap_end.clear();
    return whole;
  }

  bool fill_gap() {
    const bool filled = read(onward_from(coverage_.gap_start), [&](const Report& report) {
      coverage_.gap_start = report.updated_at;
      return report.updated_at <= coverage_.gap_end;
    });
    if (filled) coverage_ = {.newest = coverage_.newest};
    return filled;
  }

  /// Returns false where the requests ran out before the list did, or before `wants_more` said no.
  bool read(const std::string& query, const std::function<bool(const Report&)>& wants_more) {
    if (client_.requests() >= last_request_) return false;
    bool finished = true;
    client_.for_each_page("issues?" + query, "", [&](const json::array& items, const json::value&) {
      bool more = true;
      for (const json::value& item : items) {
        Report report = flaky::mining::report_from_json(item);
        more = wants_more(report) && more;
        reports_[report.number] = std::move(report);
      }
      // Numbers are given out in order, so the highest is about how many there are.
      if (!empty())
        progress_.show(reports_.size(), static_cast<std::size_t>(reports_.rbegin()->first));
      const bool may_ask = client_.requests() < last_request_;
      finished = !more || may_ask || items.size() < kFullPage;
      return more && may_ask;
    });
    return finished;
  }

  github::Client& client_;
  std::uint64_t last_request_;
  Progress progress_{"Reading issues and pull requests"};
  std::map<std::int64_t, Report> reports_;
  Coverage coverage_;
};

}  // namespace

Tracker read_tracker(github::Client& client, const std::filesystem::path& cache_file,
                     std::uint64_t max_requests) {
  TrackerReader reader{client, max_requests};
  try {
    if (const auto stored = read_cache(cache_file); !stored.empty())
      reader.load(stored, cache_file);
  } catch (const Error& error) {
    log::warn(fmt::format("The cache is damaged, so the tracker is read anew: {}", error.what()));
  }
  std::string gap;
  try {
    if (!reader.update()) gap = fmt::format("--max-requests is {}.", max_requests);
  } catch (const github::ApiError& error) {
    // A copy is no answer for somebody whom the repository now refuses.
    const bool passing =
        error.status >= 500 || dynamic_cast<const github::QuotaError*>(&error) != nullptr;
    if (reader.empty() || !passing) throw;
    gap = error.what();
  } catch (const net::TransportError& error) {
    if (reader.empty()) throw;
    gap = error.what();
  }
  write_cache(cache_file, reader.stored());
  return std::move(reader).finish(std::move(gap));
}

Tracker sample_tracker(github::Client& client, std::uint64_t max_requests) {
  const std::uint64_t for_open = max_requests / 2;
  TrackerReader reader{client, max_requests - for_open};
  const bool enough = reader.update() || reader.read_open(for_open);
  return std::move(reader).finish(enough ? "" : "not every open issue was read");
}

}  // namespace flaky::app::mining
