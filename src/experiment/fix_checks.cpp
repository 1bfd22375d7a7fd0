#include "experiment/fix_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "diagnose/code/codebase.hpp"
#include "diagnose/code/context.hpp"
#include "experiment/bisect.hpp"
#include "experiment/repair.hpp"
#include "history/experiment_notes.hpp"
#include "render/experiments.hpp"
#include "support/log.hpp"
#include "support/ranges.hpp"

namespace flaky::experiment {
namespace {

using Result = Observation::Result;

using Obstacle = FixCheck::Obstacle;

/// Give up after this many rounds in a row that do not run the test under its condition.
constexpr std::uint32_t kMostMisses = 20;

double bar_for(bool has_relapsed) { return quarantine::Streak{.relapsed = has_relapsed}.bar(); }

bool is_open(const FixCheck& check) {
  return check.obstacle == Obstacle::none && check.count.failures == 0 && !check.is_proved();
}

bool is_in_suite(const FixCheck& check) { return check.condition == whole_suite(); }

/// Counts one result. A skip ends the check, since it may be the failure in another form.
void count(const Observation& seen, FixCheck& check) {
  if (seen.was_skipped) check.obstacle = Obstacle::not_run;
  if (seen.result == Result::absent) return;
  check.count.add(seen.result == Result::failed);
  if (seen.result == Result::failed) check.message = seen.message;
}

/// Switches to random orders, for when the order that failed the test cannot be repeated.
void use_any_orders(FixCheck& check) {
  check.condition = {.company = Company::reordered};
  check.before = check.count = {};
  check.runs_needed = std::max(check.runs_needed, runs_to_prove_a_fix({}, bar_for(false)));
}

bool lacks_a_polluter(const Lab& lab, const FixCheck& check) {
  return std::ranges::any_of(check.condition.after,
                             [&](const std::string& id) { return lab.find(id) == nullptr; });
}

/// Whether the command runs fewer tests than the reproduction's did. If the command is the same,
/// the missing tests were deleted, which is fine.
bool is_narrower(const Lab& lab, const FixCheck& check) {
  const SuiteOutline now = lab.outline();
  return now.command != check.suite.command && now.tests < check.suite.tests &&
         (check.condition.company >= Company::suite || lacks_a_polluter(lab, check));
}

class Checker {
 public:
  explicit Checker(Lab& lab) : lab_{lab} {}

  void check_by_itself(FixCheck& check, const TestResult& test) {
    const bool takes_order = lab_.harness().traits.takes_order;
    if (lacks_a_polluter(lab_, check) ||
        (check.condition.company == Company::reordered && !takes_order))
      use_any_orders(check);
    if (!lab_.harness().can_select)
      check.condition = lab_.plainest().with(check.condition.factor, check.condition.value);
    Condition condition = check.condition;
    bool has_tried_related = false;
    for (std::uint32_t misses = 0; is_open(check);) {
      if (check.count.runs == 2 && !std::exchange(has_tried_related, true)) {
        try_related_conditions(check, test);
        continue;
      }
      if (check.condition.company == Company::reordered && check.before.failures == 0)
        condition = {.company = Company::reordered, .order = lab_.new_seed()};
      // After two runs stop using the seed, so that a fix which suits only that seed does not pass.
      if (check.condition.has_seed() && check.count.runs >= 2) condition = lab_.plainest();
      const Observation seen = lab_.observe(lab_.run(condition, &test), test);
      // A seed gives another order once tests are added or removed, so check that the polluters ran
      // first.
      const bool is_out_of_order = seen.result == Result::passed &&
                                   std::ranges::any_of(condition.after, [&](const auto& id) {
                                     return std::ranges::count(seen.before, id) == 0;
                                   });
      if (seen.was_skipped || (seen.result != Result::absent && !is_out_of_order)) {
        misses = 0;
        count(seen, check);
      } else if (++misses < kMostMisses) {
        if (!takes_order && !condition.after.empty()) condition.order = lab_.new_seed();
      } else if (is_out_of_order) {
        use_any_orders(check);
      } else {
        check.obstacle = Obstacle::not_run;
      }
      report_progress(check);
    }
  }

  void check_in_suite(std::span<FixCheck> checks) {
    const auto is_wanted = [](const FixCheck& check) {
      return is_open(check) && is_in_suite(check);
    };
    std::map<const FixCheck*, std::uint32_t> misses;
    while (std::ranges::any_of(checks, is_wanted)) {
      const Round round = lab_.run(whole_suite(), nullptr);
      for (FixCheck& check : checks) {
        if (!is_wanted(check)) continue;
        const Observation seen = lab_.observe(round, *lab_.find(check.test));
        count(seen, check);
        misses[&check] = seen.result == Result::absent ? misses[&check] + 1 : 0;
        if (misses[&check] == kMostMisses) check.obstacle = Obstacle::not_run;
        report_progress(check);
      }
    }
  }

 private:
  /// Tries related conditions: a victim may have more polluters than the one found, and which time
  /// zone has another date depends on the hour. Only failures count here. A slow suite gets as many
  /// orders as there is time for.
  void try_related_conditions(FixCheck& check, const TestResult& test) {
    std::vector<Condition> related;
    if (check.condition.factor == Factor::time_zone) {
      related = with_other_settings(check.condition);
      std::erase_if(related, [](const Condition& one) { return one.factor != Factor::time_zone; });
    } else if (check.condition.company == Company::chosen ||
               check.condition.factor == Factor::twice) {
      for (const std::uint32_t order :
           {Condition::kUsualOrder, Condition::kReversed, 2U, lab_.new_seed(), lab_.new_seed()})
        related.push_back({.company = Company::reordered, .order = order});
    }
    const Seconds kept = 2 * check.runs_needed * lab_.expected_time(check.condition, &test);
    for (const Condition& condition : related) {
      if (condition.company == Company::reordered &&
          lab_.expected_time(condition, &test) > lab_.left() - kept)
        return;
      const Observation seen = lab_.observe(lab_.run(condition, &test), test);
      if (seen.result != Result::failed || seen.is_unattributed) continue;
      check.condition = condition;
      return count(seen, check);
    }
  }

  void report_progress(const FixCheck& check) {
    if (is_open(check))
      lab_.report_progress([&] {
        return fmt::format("{} has passed {} of the {} runs that it needs", check.test,
                           check.count.runs, check.runs_needed);
      });
  }

  Lab& lab_;
};

constexpr Days kBetweenSearches{28};

bool is_reproduced(const std::string& id, const Findings& findings) {
  const auto found = findings.experiments.reproductions.find(id);
  return found != findings.experiments.reproductions.end() && found->second.confirmed;
}

/// Flaky tests, costliest first, that this job runs and that nobody has searched lately.
std::vector<const TestResult*> tests_to_reproduce(const Lab& lab, const Findings& findings,
                                                  const RunInfo& run) {
  std::vector<const TestResult*> tests;
  for (const Verdict& verdict : findings.judgement.verdicts) {
    if (verdict.status != Status::flaky || tests.size() == kMostWeeklySearches) break;
    const std::string& id = findings.history.tests[verdict.test].id;
    const auto searched = findings.experiments.searched.find(id);
    const bool is_due = searched == findings.experiments.searched.end() ||
                        searched->second + kBetweenSearches <= run.started_at;
    const bool flakes_here =
        !verdict.confined || std::ranges::count(verdict.variants, run.variant) > 0;
    if (is_due && flakes_here && !is_reproduced(id, findings) && lab.find(id) != nullptr)
      tests.push_back(lab.find(id));
  }
  return tests;
}

/// Looks for a patch and for the commit to blame. Each search gets `time`.
void add_patch_and_culprit(CheckoutLab& checkout, const Findings& findings, Reproduction& found,
                           Seconds time) {
  constexpr std::size_t kCommitsFetched = 1000;
  checkout.lab.allow(time);
  if (!found.state.empty() || !found.needs.empty() || !found.polluters.empty()) {
    Repair repaired = repair(checkout, found, nullptr).repair;
    found.patch = std::move(repaired.patch);
    found.state = std::move(repaired.state);
  }
  if (checkout.git().commit_of("HEAD").empty()) return;
  checkout.lab.allow(time);
  checkout.git().deepen(kCommitsFetched);
  const Bisection bisection =
      bisect(checkout, found, {.in_ci = results_by_commit(findings, found.test)});
  if (bisection.is_found()) found.culprit = bisection.candidates.front();
}

void check_and_note(Lab& lab, std::vector<FixCheck> checks, Run& run) {
  run_those_that_fit(lab, checks);
  for (const FixCheck& check : checks) {
    log::info(fmt::format("Quarantined test {} is {}.", check.test, render::describe(check)));
    history::note_experiment(run, check);
  }
}

}  // namespace

std::uint32_t runs_to_prove_a_fix(FailureCount before, double bar) {
  constexpr std::uint32_t kFewestRuns = 20;
  const auto at_rate = [&](double rate) {
    return rate < 1 ? static_cast<std::uint32_t>(std::ceil(std::log(bar) / std::log1p(-rate))) : 0;
  };
  const std::uint32_t most = at_rate(kAssumedFixRate);
  if (before.failures == 0) return most;
  // Each clean run makes the next likelier, as it lowers the estimate (Jeffreys' prior).
  std::uint32_t runs = 0;
  for (double chance = 1; chance > bar && runs < most; ++runs)
    chance *= (before.runs - before.failures + runs + 0.5) / (before.runs + runs + 1.0);
  return std::max({runs, at_rate(before.rate()), kFewestRuns});
}

FixCheck plan_fix_check(const std::string& id, const Reproduction* reproduction, FailureCount in_ci,
                        bool has_relapsed) {
  FixCheck check{.test = id, .condition = whole_suite(), .before = in_ci};
  if (reproduction != nullptr && reproduction->confirmed) {
    check.suite = reproduction->suite;
    // If the failure comes from state that the suite leaves behind, only the whole suite can show
    // it.
    if (reproduction->course != Reproduction::Course::ever_since)
      check.condition = reproduction->condition;
    check.before = check.condition.has_seed() ? reproduction->control : reproduction->count;
  }
  check.runs_needed = runs_to_prove_a_fix(check.before, bar_for(has_relapsed));
  return check;
}

bool fits(const Lab& lab, const FixCheck& check) {
  return lab.expected_time(check.condition, lab.find(check.test)) * check.runs_needed <= lab.left();
}

void run_fix_checks(Lab& lab, std::span<FixCheck> checks) {
  for (FixCheck& check : checks) {
    const TestResult* test = lab.find(check.test);
    if (test == nullptr) check.obstacle = FixCheck::Obstacle::not_run;
    if (!is_open(check)) continue;
    const Observation first = lab.is_elsewhere() ? Observation{} : lab.observe(lab.first(), *test);
    // A failure in the first round always counts. A pass counts only under the check's condition.
    if (first.result == Observation::Result::failed || is_in_suite(check)) count(first, check);
    if (is_narrower(lab, check)) check.obstacle = FixCheck::Obstacle::narrower_command;
  }
  Checker checker{lab};
  try {
    for (FixCheck& check : checks) {
      if (is_open(check) && !is_in_suite(check))
        checker.check_by_itself(check, *lab.find(check.test));
    }
    checker.check_in_suite(checks);
  } catch (const OutOfTime&) {  // The checks keep their runs so far.
  }
  for (FixCheck& check : checks) {
    if (check.is_unchanged && check.is_proved()) check.obstacle = FixCheck::Obstacle::unchanged;
  }
}

FixCheck plan_fix_check(const std::string& id, const Findings& findings,
                        const quarantine::Entry* entry, const RunInfo& run) {
  FailureCount in_ci;
  if (entry != nullptr) in_ci = {std::min(entry->failures, entry->runs), entry->runs};
  for (const Verdict& verdict : findings.judgement.verdicts) {
    // Prefer the quarantine entry's rate. The history's is too low while a marker hides failures.
    if (in_ci.failures == 0 && !verdict.flaked_in.empty() &&
        findings.history.tests[verdict.test].id == id)
      in_ci = {verdict.rate.failures, verdict.rate.executions};
  }
  const auto found = findings.experiments.reproductions.find(id);
  const Reproduction* reproduction =
      found == findings.experiments.reproductions.end() ? nullptr : &found->second;
  FixCheck check = plan_fix_check(id, reproduction, in_ci, entry != nullptr && entry->relapses > 0);
  check.is_unchanged =
      reproduction != nullptr && !run.commit.empty() && reproduction->commit == run.commit;
  return check;
}

std::vector<FixCheck> plan_checks_of_change(const Round& round, const quarantine::List& list,
                                            const std::string& variant,
                                            const source::ChangedFiles& changes,
                                            source::TestPlaces& places, source::SourceTree& tree,
                                            const Experiments& known,
                                            const std::function<Findings()>& judge_past) {
  if (list.tests.empty() || changes.empty()) return {};
  diagnose::Codebase codebase{tree, *places.locator()};
  std::map<std::string_view, const Test*> tests;
  for (const Test& test : round.recorded.tests) tests.emplace(test.id, &test);
  const auto is_touched = [&](const std::string& id) {
    const auto test = tests.find(id);
    return test != tests.end() && (places.is_edited(*test->second, changes) ||
                                   diagnose::is_touched(*test->second, changes, codebase));
  };
  std::vector<const quarantine::Entry*> touched;
  for (const auto& [id, entry] : list.tests) {
    if (!tests.contains(id) || !entry.covers_variant(variant)) continue;
    const auto found = known.reproductions.find(id);
    if (is_touched(id) || (found != known.reproductions.end() &&
                           std::ranges::any_of(found->second.condition.after, is_touched))) {
      touched.push_back(&entry);
    }
  }
  if (touched.empty()) return {};
  const Findings findings = judge_past();
  return transformed(touched, [&](const quarantine::Entry* entry) {
    return plan_fix_check(entry->id, findings, entry, {});
  });
}

void run_those_that_fit(Lab& lab, std::vector<FixCheck>& checks) {
  const auto rest = std::ranges::stable_partition(
      checks, [&](const FixCheck& check) { return fits(lab, check); });
  run_fix_checks(lab, {checks.begin(), rest.begin()});
}

void experiment_weekly(CheckoutLab& checkout, const Findings& findings,
                       const quarantine::List& list, const judge::Policy& policy, Run& run) {
  Lab& lab = checkout.lab;
  std::vector<FixCheck> under_conditions;
  std::vector<FixCheck> in_suite;
  for (const auto& [id, entry] : list.tests) {
    if (lab.find(id) == nullptr || !entry.covers_variant(run.info.variant)) continue;
    (is_reproduced(id, findings) ? under_conditions : in_suite)
        .push_back(plan_fix_check(id, findings, &entry, run.info));
  }
  lab.allow(lab.left() / 2);
  check_and_note(lab, std::move(under_conditions), run);
  lab.allow();

  const judge::Records records{findings.history, policy};
  const auto wanted = tests_to_reproduce(lab, findings, run.info);
  const Seconds each = std::min(lab.left() / (in_suite.empty() ? 1 : 2) / 2 /
                                    std::max(static_cast<double>(wanted.size()), 1.0),
                                std::max(Seconds{90}, kSearchRounds * lab.first().end.took));
  for (const TestResult* test : wanted) {
    const quarantine::Entry* entry = list.find(test->id);
    lab.allow(each);
    Reproduction found =
        checkout
            .reproduce(
                *test, findings, records,
                {.known_errors = entry != nullptr ? entry->signatures : std::vector<std::string>{}})
            .best;
    if (found.confirmed) add_patch_and_culprit(checkout, findings, found, each);
    lab.allow();
    log::info(found.confirmed ? fmt::format("{} was made to fail ({}).", found.test,
                                            render::condition_of(found))
                              : test->id + " was not reproduced.");
    history::note_experiment(run, found);
    // The test has just failed, so runs of its suite cannot prove it fixed.
    if (found.count.failures > 0)
      std::erase_if(in_suite, [&](const FixCheck& check) { return check.test == test->id; });
  }
  check_and_note(lab, std::move(in_suite), run);
}

}  // namespace flaky::experiment
