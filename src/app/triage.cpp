#include "app/triage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "judge/blame.hpp"
#include "judge/missing_tests.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {

/// Finding a test means parsing its file, which is wasted on failures that nothing will show.
constexpr std::size_t kMostFailuresPlaced = 200;

std::string in_variant(const Run& run) {
  return run.info.variant.empty() ? "" : " in " + run.info.variant;
}

void doubt_the_reports(const CurrentRun& current, Triage& triage) {
  if (current.unreadable > 0) {
    triage.doubts.push_back(count_of(current.unreadable, "report") +
                            " of this run could not be read, and may hide failures.");
  } else if (current.runs.runs.empty()) {
    triage.doubts.emplace_back("No test report was found for this run.");
  }
  for (const Run& run : current.runs.runs) {
    if (current.unreadable > 0) break;
    if (run.damaged) {
      triage.doubts.push_back(fmt::format(
          "A report{} is damaged, or tells of a failure outside any test.", in_variant(run)));
    } else if (run.ran.empty() && !current.one_shard) {
      triage.doubts.push_back(fmt::format("No test ran{}.", in_variant(run)));
    }
  }
}

void doubt_the_outcome(judge::TestOutcome outcome, Triage& triage) {
  if (outcome == judge::TestOutcome::cancelled)
    triage.doubts.emplace_back("The test step was cancelled.");
  if (outcome == judge::TestOutcome::skipped)
    triage.doubts.emplace_back("The test step was skipped.");
  if (outcome == judge::TestOutcome::failure && triage.failures.empty()) {
    triage.doubts.emplace_back(
        "The test step failed, but no report shows a failure. Coverage and lint checks need steps "
        "of their own.");
  }
}

void place_failures(std::vector<BlamedFailure>& failures, const History& tables,
                    TestPlaces& places) {
  std::multimap<std::string_view, BlamedFailure*> wanted;
  for (BlamedFailure& failure : failures) {
    if (failure.blame != Blame::mass && wanted.size() < kMostFailuresPlaced)
      wanted.emplace(failure.test, &failure);
  }
  for (const Test& test : tables.tests) {
    for (auto [next, end] = wanted.equal_range(test.id); next != end; ++next) {
      Place place = places.find(test);
      next->second->file = std::move(place.file);
      next->second->line = place.line;
    }
  }
}

}  // namespace

Triage triage_run(const judge::Records& records, const CurrentRun& current, TestPlaces& places) {
  Triage triage;
  doubt_the_reports(current, triage);
  for (const Run& run : current.runs.runs) {
    const judge::Subject subject{current.runs, run, current.base_branch, [&](const Test& test) {
                                   return places.is_edited(test, current.changes);
                                 }};
    std::ranges::move(judge::blame(records, subject), std::back_inserter(triage.failures));
    triage.tests_run += run.ran.size();
    triage.retried += static_cast<std::uint32_t>(
        std::ranges::count(run.incidents, Outcome::passed, &Incident::outcome));
    // A step that says it succeeded was not cut short: the change removed those tests.
    if (current.test_outcome == judge::TestOutcome::success && triage.failures.empty()) continue;
    if (const auto gap = judge::find_missing_tests(records, subject, current.one_shard)) {
      triage.doubts.push_back(
          fmt::format("{} of the {} usual tests did not run{}: the runner may have stopped early, "
                      "or a shard died.",
                      with_commas(gap->missing), with_commas(gap->usual), in_variant(run)));
    }
  }
  doubt_the_outcome(current.test_outcome, triage);
  std::ranges::sort(triage.failures, {}, [](const BlamedFailure& one) {
    return std::tie(one.blame, one.test, one.variant);
  });
  place_failures(triage.failures, current.runs, places);
  return triage;
}

}  // namespace flaky::app
