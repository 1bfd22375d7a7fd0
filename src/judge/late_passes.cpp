#include "judge/late_passes.hpp"

#include <map>

namespace flaky::judge {
namespace {

/// Their messages, by id. An attempt that failed many tests met an outage, and no flakes.
std::map<std::string_view, std::string_view> failures_of_earlier_attempts(const RunInfo& run,
                                                                          const History& history) {
  constexpr std::size_t kMostFlakes = 20;
  std::map<std::string_view, std::string_view> failed;
  for (const Run& other : history.runs) {
    if (other.info.attempt >= run.attempt || other.info.id != run.id ||
        other.info.variant != run.variant || other.incidents.size() > kMostFlakes)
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

std::vector<LateTest> find_late_passes(const History& current, const History& history) {
  std::map<TestIndex, std::string_view> late;
  for (const Run& run : current.runs) {
    for (const Incident& incident : run.incidents) {
      if (incident.outcome == Outcome::passed)
        late[incident.test] = current.message_of(incident.test, incident.signature);
    }
    const auto failed = failures_of_earlier_attempts(run.info, history);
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
