#include "experiment/recording.hpp"

#include <algorithm>
#include <utility>

#include "history/merge.hpp"

namespace flaky::experiment {

History failure_in(const Round& round, const TestResult& test, const Observation& seen) {
  History one{.tests = {{.id = test.id}}, .signatures = {seen.signature}};
  Run& run =
      one.runs.emplace_back(Run{.ran = TestSet::of(std::vector<TestIndex>{0}), .incidents = {{}}});
  one.samples[{0, 0}] = {.message = seen.message};
  const History& all = round.recorded;
  const auto own = std::ranges::find(round.results, test.name, &TestResult::name);
  const auto index = own == round.results.end() ? std::nullopt : all.find_test(own->id);
  const Incident* incident = index ? all.runs.front().incident_of(*index) : nullptr;
  if (incident == nullptr) return one;
  if (own->id == test.id) one.tests[0] = all.tests[*index];
  one.tests[0].passed_after = kNoTest;
  if (const auto sample = all.samples.find({*index, incident->signature});
      sample != all.samples.end())
    one.samples[{0, 0}] = sample->second;
  for (Cell cell : all.runs.front().cells(run_column::kErrors)) {
    if (std::exchange(cell.test, 0) == *index) run.named[run_column::kErrors].push_back(cell);
  }
  return one;
}

History record(std::vector<History> flakes, RunInfo info) {
  info.purpose = run_purpose::kExperiment;
  flakes.push_back({.runs = {Run{}}});
  for (History& flake : flakes) {
    for (Test& test : flake.tests) {
      test.first_seen = test.last_seen = info.started_at;
      test.last_passed = {};
    }
    for (auto& [key, sample] : flake.samples) sample.seen_at = info.started_at;
    Run& run = flake.runs.front();
    run.info = info;
    for (Incident& incident : run.incidents) {
      incident.outcome = Outcome::passed;
      incident.retries = 1;
    }
  }
  return history::merge(std::move(flakes));
}

}  // namespace flaky::experiment
