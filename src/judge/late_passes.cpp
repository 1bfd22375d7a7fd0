#include "judge/late_passes.hpp"

#include <algorithm>
#include <map>

namespace flaky::judge {
namespace {

/// Their messages, by id. A mass failure is an outage, and no flake.
std::map<std::string_view, std::string_view> failures_of_earlier_attempts(
    const RunInfo& run, const History& history, const Judgement& judgement) {
  std::map<std::string_view, std::string_view> failed;
  for (RunIndex index = 0; index < history.runs.size(); ++index) {
    const Run& other = history.runs[index];
    if (other.info.attempt >= run.attempt || other.info.id != run.id ||
        other.info.variant != run.variant ||
        std::ranges::binary_search(judgement.mass_failures, index))
      continue;
    for (const Incident& incident : other.incidents) {
      if (incident.outcome == Outcome::failed)
        failed[history.tests[incident.test].id] =
            history.message_of(incident.test, incident.signature);
    }
  }
  return failed;
}

}  // namespace

std::vector<LateTest> find_late_passes(const History& current, const History& history,
                                       const Judgement& judgement) {
  std::map<TestIndex, std::string_view> late;
  for (const Run& run : current.runs) {
    for (const Incident& incident : run.incidents) {
      if (incident.outcome == Outcome::passed)
        late[incident.test] = current.message_of(incident.test, incident.signature);
    }
    const auto failed = failures_of_earlier_attempts(run.info, history, judgement);
    if (failed.empty()) continue;
    run.ran.for_each([&](TestIndex test) {
      const auto found = failed.find(current.tests[test].id);
      if (found != failed.end() && run.incident_of(test) == nullptr) late[test] = found->second;
    });
  }
  std::vector<LateTest> tests;
  tests.reserve(late.size());
  for (const auto& [test, message] : late) tests.push_back({test, std::string{message}});
  return tests;
}

}  // namespace flaky::judge
