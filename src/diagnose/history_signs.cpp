#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "diagnose/weigh.hpp"
#include "model/chances.hpp"
#include "support/text.hpp"

namespace flaky::diagnose {
namespace {

constexpr std::size_t kFewestFlakes = 3;
/// A pattern must hold for this share of the flakes...
constexpr double kMostFlakes = 0.8;
/// ...and be this unlikely by chance, counting every pattern of its kind that was tried.
constexpr double kByChance = 0.005;
/// The accepted chance that any test gets a false sign of a given kind.
constexpr double kByChanceInAll = 0.05;

double share_of(std::size_t part, std::size_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

/// An upper bound on the chance of `hits` or more in `tries`. Exact if all are hits.
double chernoff_bound(std::size_t hits, std::size_t tries, double each) {
  const double seen = share_of(hits, tries);
  if (seen <= each) return 1;
  const double misses = hits == tries ? 0 : (1 - seen) * std::log((1 - seen) / (1 - each));
  return std::exp(-static_cast<double>(tries) * (seen * std::log(seen / each) + misses));
}

/// Finds the test that ran just before this one, if a run's order is known. `kNoTest` if it ran
/// first.
class Predecessors {
 public:
  explicit Predecessors(TestIndex test) : test_{test} {}

  std::optional<TestIndex> in(const Run& run) {
    for (const char* column : {run_column::kOrder, run_column::kPassingOrder}) {
      for (const Cell& cell : run.cells(column)) {
        if (!cell.tests) continue;
        // Most runs share one list.
        const auto [known, is_new] = by_list_.try_emplace(cell.tests.get());
        if (is_new) known->second = find_in(*cell.tests);
        if (known->second) return known->second;
      }
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] std::optional<TestIndex> find_in(const std::vector<TestIndex>& order) const {
    const auto place = std::ranges::find(order, test_);
    if (place == order.end()) return std::nullopt;
    return place == order.begin() ? kNoTest : *std::prev(place);
  }

  TestIndex test_;
  std::map<const void*, std::optional<TestIndex>> by_list_;
};

/// `length` consecutive values of a `calendar` field, starting at `first` and wrapping around.
struct Period {
  std::size_t field = 0;
  unsigned first = 0;
  unsigned length = 1;
};

constexpr std::array<unsigned, 3> kCalendarSizes{24, 7, 31};
using CalendarCounts = std::array<std::array<double, 31>, 3>;

double count_in(const CalendarCounts& counts, const Period& period) {
  double sum = 0;
  for (unsigned step = 0; step < period.length; ++step) {
    sum += counts[period.field][(period.first + step) % kCalendarSizes[period.field]];
  }
  return sum;
}

std::vector<Period> periods_to_try() {
  std::vector<Period> periods{{2, 27, 5}, {1, 6, 2}};
  for (unsigned day = 0; day < 7; ++day) periods.push_back({1, day, 1});
  for (const unsigned hours : {1U, 3U, 8U}) {
    for (unsigned hour = 0; hour < 24; ++hour) periods.push_back({0, hour, hours});
  }
  return periods;
}

std::string words_for(const Period& period) {
  constexpr std::array days{"Sunday",   "Monday", "Tuesday", "Wednesday",
                            "Thursday", "Friday", "Saturday"};
  if (period.field == 2) return "at the turn of a month";
  if (period.field == 1) {
    return period.length == 2 ? "at a weekend" : fmt::format("on a {}", days[period.first]);
  }
  return fmt::format("between {:02}:00 and {:02}:00 UTC", period.first,
                     (period.first + period.length) % 24);
}

}  // namespace

HistorySigns::HistorySigns(const History& history, const Judgement& judgement)
    : history_{history}, runs_(history.runs.size()) {
  const auto examined = std::ranges::count_if(judgement.verdicts, [](const Verdict& verdict) {
    return verdict.flaked_in.size() >= kFewestFlakes;
  });
  by_chance_in_all_ = kByChanceInAll / static_cast<double>(examined + 1);
  by_chance_ = std::min(kByChance, by_chance_in_all_);
  std::map<std::string_view, std::size_t> variants;
  std::map<std::pair<std::string_view, std::size_t>, std::vector<float>> durations;
  for (std::size_t index = 0; index < runs_.size(); ++index) {
    const Run& run = history.runs[index];
    const auto [variant, is_new] = variants.try_emplace(run.info.variant, variants_.size());
    if (is_new) variants_.push_back(run.info.variant);
    runs_[index].variant = variant->second;
    if (run.seconds > 0) durations[{run.info.workflow, variant->second}].push_back(run.seconds);
    if (run.info.time_source == TimeSource::name_order || run.info.is_provoked()) continue;
    const auto day = std::chrono::floor<Days>(run.info.started_at);
    runs_[index].calendar = {
        static_cast<unsigned>((run.info.started_at - day) / std::chrono::hours{1}),
        std::chrono::weekday{day}.c_encoding(),
        static_cast<unsigned>(std::chrono::year_month_day{day}.day()) - 1};
  }
  for (auto& [leg, seconds] : durations) std::ranges::sort(seconds);
  for (std::size_t index = 0; index < runs_.size(); ++index) {
    const Run& run = history.runs[index];
    if (!(run.seconds > 0)) continue;
    const auto& seconds = durations[{run.info.workflow, runs_[index].variant}];
    const auto [low, high] = std::ranges::equal_range(seconds, run.seconds);
    runs_[index].slowness =
        static_cast<double>((low - seconds.begin()) + (high - seconds.begin())) /
        (2.0 * static_cast<double>(seconds.size()));
  }
  for (const Verdict& verdict : judgement.verdicts) {
    for (const RunIndex run : verdict.flaked_in) runs_[run].flaked.push_back(&verdict);
  }
}

std::vector<HistorySign> HistorySigns::of(const Verdict& verdict) const {
  if (verdict.flaked_in.size() < kFewestFlakes) return {};
  std::vector<bool> flaky_in(variants_.size());
  for (const RunIndex run : verdict.flaked_in) flaky_in[runs_[run].variant] = true;
  Runs ran;
  std::size_t ran_anywhere = 0;
  for (RunIndex run = 0; run < runs_.size(); ++run) {
    if (!history_.runs[run].ran.contains(verdict.test)) continue;
    ++ran_anywhere;
    if (flaky_in[runs_[run].variant]) ran.push_back(run);
  }
  std::vector<HistorySign> signs;
  for (const Sign& sign :
       {one_variant(verdict, ran.size(), ran_anywhere), after_one_test(verdict, ran),
        slow_failures(verdict), in_slow_runs(verdict), at_certain_times(verdict, ran),
        fails_together(verdict, ran.size())}) {
    if (sign) signs.push_back(*sign);
  }
  return signs;
}

HistorySigns::Sign HistorySigns::one_variant(const Verdict& verdict, std::size_t inside,
                                             std::size_t all) const {
  const std::size_t flakes = verdict.flaked_in.size();
  // Only one hypothesis is tested here, so a looser threshold is enough.
  if (!verdict.confined || inside == all ||
      chernoff_bound(flakes, flakes, share_of(inside, all)) > 10 * by_chance_) {
    return {};
  }
  return HistorySign{"one-variant", fmt::format("{} flakes in {}, and none in {} elsewhere", flakes,
                                                flaky::truncate(join(verdict.variants, ", "), 80),
                                                count_of(all - inside, "run"))};
}

HistorySigns::Sign HistorySigns::after_one_test(const Verdict& verdict, const Runs& ran) const {
  constexpr std::size_t kMostPasses = 200;
  // Compare passes and flakes from the same period, or one reordering of the suite would look like
  // a pattern.
  Predecessors predecessors{verdict.test};
  std::map<TestIndex, std::size_t> before_passes;
  std::size_t passes = 0;
  RunIndex earliest = 0;
  const auto first_flake = std::ranges::lower_bound(ran, verdict.flaked_in.front());
  const auto after_last = std::ranges::upper_bound(ran, verdict.flaked_in.back());
  const auto usual_gap = (after_last - first_flake) / std::ssize(verdict.flaked_in);
  for (auto run =
           std::make_reverse_iterator(after_last + std::min(usual_gap, ran.end() - after_last));
       run != ran.rend() && passes < kMostPasses; ++run) {
    if (history_.runs[*run].incident_of(verdict.test) != nullptr) continue;
    const auto before = predecessors.in(history_.runs[*run]);
    if (!before) continue;
    ++before_passes[*before];
    ++passes;
    earliest = *run;
  }
  std::map<TestIndex, std::size_t> before_flakes;
  std::size_t flakes = 0;
  for (const RunIndex run : verdict.flaked_in) {
    if (run < earliest || history_.runs[run].info.is_provoked()) continue;
    ++before_flakes[history_.runs[run].incident_of(verdict.test)->ran_after];
    ++flakes;
  }
  if (flakes < kFewestFlakes) return {};
  const auto [suspect, hits] =
      *std::ranges::max_element(before_flakes, {}, [](const auto& one) { return one.second; });
  const std::size_t harmless = before_passes[suspect];
  if (suspect == kNoTest || share_of(hits, flakes) < kMostFlakes ||
      hypergeometric_tail(hits, flakes, hits + harmless, flakes + passes) *
              static_cast<double>(before_flakes.size()) >
          by_chance_in_all_) {
    return {};
  }
  return HistorySign{
      "after-one-test",
      fmt::format("{} of {} flakes came straight after {}, and {} of {} passes", hits, flakes,
                  in_backticks(flaky::truncate(history_.tests[suspect].id, 120)), harmless,
                  passes)};
}

HistorySigns::Sign HistorySigns::slow_failures(const Verdict& verdict) const {
  std::vector<float> seconds;
  for (const RunIndex run : verdict.flaked_in) {
    const Incident* incident = history_.runs[run].incident_of(verdict.test);
    if (incident != nullptr && incident->retries == 0) seconds.push_back(incident->seconds);
  }
  if (seconds.size() < kFewestFlakes) return {};
  std::ranges::sort(seconds);
  const float usual = seconds[seconds.size() / 2];
  const float passing = history_.tests[verdict.test].passing_seconds;
  if (passing <= 0 || usual < 3 * passing || usual < passing + 1) return {};
  return HistorySign{"slow-failures",
                     fmt::format("about {:.1f} s, against {:.2f} s", usual, passing)};
}

HistorySigns::Sign HistorySigns::in_slow_runs(const Verdict& verdict) const {
  constexpr double kSlowShare = 1.0 / 3;
  std::size_t timed = 0;
  std::size_t slow = 0;
  for (const RunIndex run : verdict.flaked_in) {
    const Incident* incident = history_.runs[run].incident_of(verdict.test);
    // A failure that takes much of its run makes the run slow, not the other way round.
    if (runs_[run].slowness < 0 ||
        (incident != nullptr && incident->seconds > history_.runs[run].seconds / 4)) {
      continue;
    }
    ++timed;
    if (runs_[run].slowness > 1 - kSlowShare) ++slow;
  }
  if (timed == 0 || share_of(slow, timed) < kMostFlakes ||
      chernoff_bound(slow, timed, kSlowShare) > by_chance_) {
    return {};
  }
  return HistorySign{"in-slow-runs",
                     fmt::format("{} of {} flakes came in the slowest third of runs", slow, timed)};
}

HistorySigns::Sign HistorySigns::at_certain_times(const Verdict& verdict, const Runs& ran) const {
  const auto by_day = [&](const Runs& runs) {
    std::map<Days::rep, Runs> days;
    for (const RunIndex run : runs) {
      const auto day = std::chrono::floor<Days>(history_.runs[run].info.started_at);
      if (runs_[run].calendar) days[day.time_since_epoch().count()].push_back(run);
    }
    return days;
  };
  const auto tally = [&](RunIndex run, double weight, CalendarCounts& counts) {
    for (std::size_t field = 0; field < counts.size(); ++field)
      counts[field][(*runs_[run].calendar)[field]] += weight;
  };
  // Count one flake per day, since one bad afternoon can spoil many runs. Pick it at random, since
  // the day's first would be biased towards early hours.
  const auto days = by_day(verdict.flaked_in);
  if (days.size() < kFewestFlakes) return {};
  CalendarCounts flakes{};
  std::minstd_rand draw{static_cast<std::uint32_t>(verdict.flaked_in.size())};
  for (const auto& [day, runs] : days) tally(runs[draw() % runs.size()], 1, flakes);

  // The distribution to expect if the test's outcomes were shuffled.
  CalendarCounts by_chance{};
  double all = 0;
  const double rate = std::min(share_of(verdict.flaked_in.size(), ran.size()), 1.0);
  for (const auto& [day, runs] : by_day(ran)) {
    const auto count = static_cast<double>(runs.size());
    const double has_a_flake = 1 - std::pow(1 - rate, count);
    for (const RunIndex run : runs) tally(run, has_a_flake / count, by_chance);
    all += has_a_flake;
  }
  static const std::vector<Period> periods = periods_to_try();
  // Correct for only ten hypotheses, since the periods overlap and are not independent.
  double best = by_chance_ / 10;
  Sign sign;
  for (const Period& period : periods) {
    const auto hits = static_cast<std::size_t>(count_in(flakes, period));
    if (share_of(hits, days.size()) < kMostFlakes) continue;
    const double share = count_in(by_chance, period) / all;
    // Neighbouring dates say nothing unless they recur in another month.
    if (period.field == 2 && days.rbegin()->first - days.begin()->first < 20) continue;
    if (const double chance = chernoff_bound(hits, days.size(), share); chance < best) {
      best = chance;
      sign = {"certain-times",
              fmt::format("on {} of {} days it flaked {}, where {:.0f}% of its runs fall", hits,
                          days.size(), words_for(period), 100 * share)};
    }
  }
  return sign;
}

HistorySigns::Sign HistorySigns::fails_together(const Verdict& verdict, std::size_t ran) const {
  constexpr std::size_t kMostCandidates = 200;
  const std::size_t flakes = verdict.flaked_in.size();
  const auto& candidates = runs_[verdict.flaked_in.back()].flaked;
  if (candidates.size() > kMostCandidates) return {};
  for (const Verdict* other : candidates) {
    const std::size_t theirs = other->flaked_in.size();
    const double needed = kMostFlakes * static_cast<double>(std::max(flakes, theirs));
    if (other == &verdict || static_cast<double>(std::min(flakes, theirs)) < needed) continue;
    std::size_t apart = 0;
    for (const RunIndex run : verdict.flaked_in) {
      if (!std::ranges::binary_search(other->flaked_in, run) &&
          static_cast<double>(flakes - ++apart) < needed) {
        break;
      }
    }
    // The newest flake chose the candidates, so it is no evidence.
    if (static_cast<double>(flakes - apart) < needed ||
        chernoff_bound(flakes - apart - 1, flakes - 1, share_of(theirs, ran)) *
                static_cast<double>(candidates.size() - 1) >
            by_chance_) {
      continue;
    }
    return HistorySign{
        "fails-together",
        fmt::format("in {} of {} flakes, so did {}", flakes - apart, flakes,
                    in_backticks(flaky::truncate(history_.tests[other->test].id, 120))),
        other->test};
  }
  return {};
}

}  // namespace flaky::diagnose
