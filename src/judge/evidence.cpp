#include "judge/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "judge/statistics.hpp"

namespace flaky::judge {
namespace {

struct Flip {
  RunPosition from = 0;
  RunPosition to = 0;
};

std::span<const TestIncident> incidents_in(const Record& record, RunRange range) {
  const auto at = [&](RunPosition position) {
    return std::ranges::lower_bound(record.incidents, position, {}, &TestIncident::position);
  };
  return {at(range.begin), at(range.end)};
}

std::vector<Flip> flips_in(const Record& record, RunRange range) {
  const auto incidents = incidents_in(record, range);
  std::vector<Flip> flips;
  flips.reserve(incidents.size() * 2);
  for (std::size_t index = 0; index < incidents.size(); ++index) {
    if (!incidents[index].failed) continue;
    const auto failed_at = [&](std::size_t neighbour, RunPosition position) {
      return neighbour < incidents.size() && incidents[neighbour].position == position &&
             incidents[neighbour].failed;
    };
    const RunPosition position = incidents[index].position;
    const RunPosition before = record.ran.last({range.begin, position});
    const RunPosition after = record.ran.first({position + 1, range.end});
    if (before != kNoPosition && !failed_at(index - 1, before)) flips.push_back({before, position});
    if (after != kNoPosition && !failed_at(index + 1, after)) flips.push_back({position, after});
  }
  return flips;
}

std::string pattern_of(const Record& record, RunRange range) {
  std::string pattern(record.ran.count(range), 'P');
  std::size_t offset = 0;
  RunPosition counted = range.begin;
  for (const TestIncident& incident : incidents_in(record, range)) {
    offset += record.ran.count({counted, incident.position});
    counted = incident.position;
    if (incident.failed) pattern[offset] = 'F';
  }
  return pattern;
}

RunRange window_ending_at(const RunTable& runs, RunRange range, RunPosition last) {
  return runs.since({range.begin, last + 1}, runs[last].time - runs.window);
}

constexpr std::uint32_t kShortestBreakage = 3;
constexpr double kVeryRarely = 0.005;
/// The stricter bar for a streak of an error that the test is known to flake with.
constexpr double kVeryRarelyForKnownError = 0.001;
/// A streak is not counted as flakes if the test's rate predicts fewer streaks that long than this.
constexpr double kUnlikelyStreak = 0.05;

Record without_explained(Record record) {
  for (const TestIncident& incident : record.incidents) {
    if (is_explained(incident.finding)) record.ran.erase(incident.position);
  }
  std::erase_if(record.incidents,
                [](const TestIncident& incident) { return is_explained(incident.finding); });
  return record;
}

/// An outage also causes errors other than its main one. Those count as part of the outage, unless
/// they also appear in runs that had none.
void explain_side_effects(Record& record) {
  if (std::ranges::none_of(record.incidents, &TestIncident::beside_mass_failure)) return;
  std::set<SignatureIndex> without_outage;
  for (const TestIncident& incident : record.incidents) {
    if (!incident.beside_mass_failure && !is_explained(incident.finding))
      without_outage.insert(incident.signature);
  }
  for (TestIncident& incident : record.incidents) {
    if (incident.beside_mass_failure && !without_outage.contains(incident.signature))
      incident.finding = Finding::mass_failure;
  }
}

/// Marks failures as flakes if the same commit passed in the same series. `failures` must be one
/// commit's, in order of series.
void prove_by_same_commit(Record& record, const RunTable& runs,
                          std::span<const std::uint32_t> failures) {
  const auto series_of = [&](std::uint32_t index) {
    return runs[record.incidents[index].position].series;
  };
  const auto& positions = runs.positions_of(runs[record.incidents[failures.front()].position].code);
  while (!failures.empty()) {
    const std::uint32_t series = series_of(failures.front());
    const std::span<const std::uint32_t> in_series =
        std::ranges::equal_range(failures, series, {}, series_of);
    failures = failures.subspan(in_series.size());
    RunPosition last_pass = kNoPosition;
    for (const RunPosition position : std::ranges::equal_range(
             positions, series, {}, [&](RunPosition one) { return runs[one].series; })) {
      if (record.ran.contains(position) && record.failure_at(position) == nullptr)
        last_pass = position;
    }
    if (last_pass == kNoPosition) continue;
    // A commit that passed and then only fails was broken from outside, for example by a
    // dependency.
    const auto is_later = [&](std::uint32_t index) {
      return record.incidents[index].position > last_pass;
    };
    const bool broke_later = std::ranges::count_if(in_series, is_later) >= kShortestBreakage;
    for (const std::uint32_t index : in_series) {
      if (!broke_later || !is_later(index)) record.incidents[index].finding = Finding::same_commit;
    }
  }
}

/// Returns the errors that are proven to be flakes.
std::set<SignatureIndex> find_proofs(Record& record, const RunTable& runs) {
  std::vector<std::uint32_t> storage;
  for (const auto failures : failures_by_code(record, runs, storage))
    prove_by_same_commit(record, runs, failures);
  std::set<SignatureIndex> proven;
  for (TestIncident& incident : record.incidents) {
    if (!incident.failed) {
      incident.finding =
          runs[incident.position].provoked ? Finding::in_experiments : Finding::passed_on_retry;
    }
    if (is_flake(incident.finding)) proven.insert(incident.signature);
  }
  return proven;
}

/// How often a test failed with any of some errors, over the series in which it did.
class KnownErrors {
 public:
  KnownErrors(const Record& record, const Episodes& episodes, const RunTable& runs,
              const std::set<SignatureIndex>& errors)
      : in_episode_(episodes.all.size()) {
    const Series* counted = nullptr;
    for (std::size_t index = 0; index < record.incidents.size(); ++index) {
      const TestIncident& incident = record.incidents[index];
      if (!errors.contains(incident.signature)) continue;
      ++failures_;
      ++in_episode_[episodes.index_of[index]];
      if (std::exchange(counted, &runs.series_of(incident.position)) !=
          &runs.series_of(incident.position))
        executions_ += record.ran.count(counted->positions);
    }
  }

  /// How many streaks of this length to expect by chance, at the rate of failures outside
  /// `episode`.
  [[nodiscard]] double expected_streaks(std::uint32_t length, std::uint32_t episode) const {
    const std::uint32_t others = failures_ - in_episode_[episode];
    return (others + 1) *
           std::pow(smoothed_rate(others, executions_ - in_episode_[episode]), length - 1);
  }

 private:
  std::vector<std::uint32_t> in_episode_;
  std::uint32_t failures_ = 0;
  std::uint32_t executions_ = 0;
};

/// The finding for a failure that is not a flake. If the run names no commit or branch, only a
/// streak too long for chance counts as a breakage.
Finding explain(const Episode& episode, const RunEntry& run, double streaks_by_chance) {
  if (!run.described) {
    const bool is_long =
        episode.longest_streak >= kShortestBreakage && streaks_by_chance < kTooRare;
    return is_long ? Finding::default_branch_broken : Finding::unexplained;
  }
  if (episode.change != kDefaultBranch) return Finding::pull_request_change;
  return episode.failures > 1 ? Finding::default_branch_broken : Finding::unexplained;
}

/// Sets the finding of each incident. Mass failures must already be removed from the record.
void weigh_failures(Record& record, const RunTable& runs, Evidence& evidence) {
  std::set<SignatureIndex> flake_errors = find_proofs(record, runs);
  const Episodes episodes = find_episodes(record, runs);
  std::set<SignatureIndex> recurring;
  for (const Recurrence& recurrence : find_recurrences(record, episodes, runs)) {
    recurring.insert(recurrence.signature);
    evidence.unrelated_changes = std::max(evidence.unrelated_changes, recurrence.changes);
    if (flake_errors.insert(recurrence.signature).second && !recurrence.shown_on_good_code)
      evidence.unproven.insert(recurrence.signature);
  }
  for (const Recurrence& frequent : find_frequent_failures(record, runs)) {
    recurring.insert(frequent.signature);
    flake_errors.insert(frequent.signature);
    evidence.unproven.erase(frequent.signature);
    evidence.unrelated_changes = std::max(evidence.unrelated_changes, frequent.changes);
  }
  const KnownErrors known{record, episodes, runs, flake_errors};
  std::set<SignatureIndex> all_errors;
  std::set<std::uint32_t> series_with_certain_flake;
  for (const TestIncident& incident : record.incidents) {
    all_errors.insert(incident.signature);
    const RunEntry& run = runs[incident.position];
    if (is_flake(incident.finding) ||
        (run.change == kDefaultBranch && flake_errors.contains(incident.signature))) {
      series_with_certain_flake.insert(run.series);
    }
  }
  const KnownErrors any{record, episodes, runs, all_errors};
  for (std::size_t index = 0; index < record.incidents.size(); ++index) {
    TestIncident& incident = record.incidents[index];
    if (is_flake(incident.finding)) continue;
    const Episode& episode = episodes.of(index);
    const auto by_chance = [&](const KnownErrors& errors) {
      return errors.expected_streaks(episode.longest_streak, episodes.index_of[index]);
    };
    // A flake in one variant does not excuse pull requests that fail the test in another variant.
    const bool is_trusted = series_with_certain_flake.empty() ||
                            series_with_certain_flake.contains(runs[incident.position].series);
    if (is_trusted && flake_errors.contains(incident.signature) &&
        by_chance(known) >= kUnlikelyStreak) {
      incident.finding =
          recurring.contains(incident.signature) ? Finding::recurring : Finding::like_its_flakes;
    } else {
      incident.finding = explain(episode, runs[incident.position], by_chance(any));
    }
  }
}

/// The streak of failures that ends the default branch's runs in this series, newest first.
std::vector<TestIncident*> closing_streak(Record& record, const RunTable& runs,
                                          const Series& series) {
  std::vector<TestIncident*> streak;
  const RunPosition last = series.positions.end - 1;
  for (RunPosition position = runs[last].change == kDefaultBranch ? last
                                                                  : runs[last].previous_on_default;
       position != kNoPosition; position = runs[position].previous_on_default) {
    if (streak.empty() && !runs.is_latest(position)) break;
    if (!record.ran.contains(position)) continue;
    const TestIncident* failure = record.failure_at(position);
    if (failure == nullptr) break;
    if (failure->finding != Finding::mass_failure)
      streak.push_back(
          &record.incidents[static_cast<std::size_t>(failure - record.incidents.data())]);
  }
  return streak;
}

/// Marks the series' closing streak as a breakage, unless the test's earlier flakes there explain
/// it. Returns whether it did.
bool find_breakage(Record& record, const RunTable& runs, const Series& series) {
  const std::vector<TestIncident*> streak = closing_streak(record, runs, series);
  if (streak.size() < kShortestBreakage) return false;
  const RunRange earlier{series.positions.begin, streak.back()->position};
  const SignatureIndex error = streak.front()->signature;
  bool new_error =
      std::ranges::all_of(streak, [&](const TestIncident* one) { return one->signature == error; });
  std::uint32_t executions = record.ran.count(earlier);
  std::uint32_t flakes = 0;
  double rarely = kVeryRarely;
  for (const TestIncident& incident : record.incidents) {
    if (incident.position < earlier.begin || incident.position >= earlier.end || !incident.failed)
      continue;
    if (is_explained(incident.finding)) {
      --executions;
    } else {
      ++flakes;
      new_error = new_error && incident.signature != error;
      if (is_flake(incident.finding) && incident.signature == error)
        rarely = kVeryRarelyForKnownError;
    }
  }
  const double chance =
      std::pow(smoothed_rate(flakes, executions), static_cast<double>(streak.size()));
  if (flakes > 0 && !new_error && chance >= rarely) return false;
  for (TestIncident* failure : streak) failure->finding = Finding::failing_streak;
  return true;
}

/// Marks unexplained failures as flakes in each series that flips too often. Returns whether a
/// series does so in the latest window.
bool find_flipping(Record& record, const Record& counted, const RunTable& runs, int min_flips) {
  const auto violates = [&](RunRange range) {
    return std::cmp_greater_equal(most_flips(counted, runs, range).count, min_flips);
  };
  bool flipping_now = false;
  for (const Series& series : runs.all_series()) {
    if (!violates(series.positions)) continue;
    flipping_now = flipping_now || violates(series.latest);
    for (TestIncident& incident : record.incidents) {
      if (incident.failed && incident.finding == Finding::unexplained &&
          &runs.series_of(incident.position) == &series)
        incident.finding = Finding::flipping;
    }
  }
  return flipping_now;
}

void weigh_beside_mass_failures(Evidence& evidence, const RunTable& runs) {
  Record outside_outages = without_explained(evidence.record);
  weigh_failures(outside_outages, runs, evidence);
  auto weighed = outside_outages.incidents.begin();
  for (TestIncident& incident : evidence.record.incidents) {
    if (!is_explained(incident.finding)) incident = *weighed++;
  }
}

}  // namespace

Flips most_flips(const Record& record, const RunTable& runs, RunRange range) {
  const std::vector<Flip> flips = flips_in(record, range);
  std::size_t most = 0;
  RunPosition last = kNoPosition;
  for (std::size_t first = 0, end = 0; first < flips.size(); ++first) {
    end = std::max(end, first);
    while (end < flips.size() &&
           runs[flips[end].to].time - runs[flips[first].from].time <= runs.window)
      ++end;
    if (end - first > most) {
      most = end - first;
      last = flips[end - 1].to;
    }
  }
  if (most == 0) return {};
  return {static_cast<std::uint32_t>(most), window_ending_at(runs, range, last)};
}

FlipWindow flip_window(const Record& record, const RunTable& runs) {
  Flips most;
  for (const Series& series : runs.all_series()) {
    const Flips flips = most_flips(record, runs, series.positions);
    if (flips.count > most.count) most = flips;
  }
  if (most.count == 0) {
    const RunPosition any = record.incidents.empty() ? record.ran.first({0, runs.size()})
                                                     : record.incidents.front().position;
    if (any == kNoPosition) return {};
    const RunRange series = runs.series_of(any).positions;
    most.positions = window_ending_at(runs, series, record.ran.last(series));
  }
  return {most.count, pattern_of(record, most.positions),
          runs.series_of(most.positions.begin).variant};
}

bool is_breakage(std::uint32_t streak, double rate) {
  return streak >= kShortestBreakage && std::pow(rate, streak) < kVeryRarely;
}

Evidence weigh_evidence(Record record, const RunTable& runs, Rule rule, int min_flips) {
  Evidence evidence{.record = std::move(record)};
  std::vector<TestIncident>& incidents = evidence.record.incidents;
  if (rule == Rule::evidence) {
    explain_side_effects(evidence.record);
    // After a few outages most tests have only mass failures, so skip the work for them.
    const auto in_outage = [](const TestIncident& one) {
      return one.finding == Finding::mass_failure;
    };
    if (std::ranges::all_of(incidents, in_outage)) return evidence;
    weigh_beside_mass_failures(evidence, runs);
  } else {
    for (TestIncident& incident : incidents) incident.finding = Finding::unexplained;
  }
  bool broken = false;
  for (const Series& series : runs.all_series())
    broken = find_breakage(evidence.record, runs, series) || broken;

  Record fair = without_explained(evidence.record);
  const bool flipping_now = find_flipping(evidence.record, fair, runs, min_flips);
  evidence.fair_runs = std::move(fair.ran);
  for (const RunPosition position : runs.provoked_positions()) evidence.fair_runs.erase(position);
  // A verdict that rests only on flips needs recent flips. One recent failure is not enough.
  const bool flaked_lately = std::ranges::any_of(incidents, [&](const TestIncident& incident) {
    return is_flake(incident.finding) && incident.finding != Finding::flipping &&
           runs.is_latest(incident.position);
  });
  if (broken) {
    evidence.status = Status::broken;
  } else if (flipping_now || flaked_lately) {
    evidence.status = Status::flaky;
  } else if (std::ranges::any_of(incidents, is_flake, &TestIncident::finding)) {
    evidence.status = Status::recovered;
  }
  return evidence;
}

FailureRate Evidence::flake_rate(const RunTable& runs, Timestamp since,
                                 const std::string* variant) const {
  std::uint32_t flakes = 0;
  std::uint32_t executions = 0;
  const Series* counted = nullptr;
  for (const TestIncident& incident : record.incidents) {
    if (!is_flake(incident.finding) || runs[incident.position].time < since) continue;
    const Series& series = runs.series_of(incident.position);
    if (variant != nullptr && series.variant != *variant) continue;
    flakes += runs[incident.position].provoked ? 0 : 1;
    if (std::exchange(counted, &series) != &series)
      executions += fair_runs.count(runs.since(series.positions, since));
  }
  return failure_rate(flakes, executions);
}

}  // namespace flaky::judge
