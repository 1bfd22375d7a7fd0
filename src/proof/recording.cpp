#include <algorithm>
#include <unordered_map>

#include "history/prune.hpp"
#include "proof/prover.hpp"

namespace flaky::proof {
namespace {

Incident& incident_for(History& history, TestIndex test, const JudgedFailure& failure) {
  std::vector<Incident>& incidents = history.runs.front().incidents;
  const auto place = std::ranges::lower_bound(incidents, test, {}, &Incident::test);
  if (place != incidents.end() && place->test == test) return *place;
  const auto signature = static_cast<SignatureIndex>(
      std::ranges::find(history.signatures, failure.signature) - history.signatures.begin());
  if (signature == history.signatures.size()) history.signatures.push_back(failure.signature);
  history.samples.try_emplace({test, signature}, FailureSample{.message = failure.message});
  return *incidents.insert(place, {.test = test, .signature = signature});
}

void record_failure(History& history, TestIndex test, const JudgedFailure& failure) {
  const bool excused = failure.blame() == Blame::flaky;
  const auto failures = std::ranges::count(failure.attempts.log, false, &Attempt::passed);
  Incident& incident = incident_for(history, test, failure);
  incident.outcome = excused ? Outcome::passed : Outcome::failed;
  incident.retries = static_cast<std::uint16_t>(excused ? failures : failures - 1);
}

}  // namespace

History record(const Proof& proof, const RunInfo& info, const std::string& shard) {
  History history = proof.recorded;
  if (history.runs.empty()) return history;
  // If two tests share an id, record the one that is not excused.
  std::unordered_map<std::string_view, const JudgedFailure*> failures;
  for (const JudgedFailure& failure : proof.failures) {
    const JudgedFailure*& kept = failures[failure.test];
    if (kept == nullptr || failure.blame() != Blame::flaky) kept = &failure;
  }
  for (TestIndex index = 0; index < history.tests.size(); ++index) {
    Test& test = history.tests[index];
    test.first_seen = test.last_seen = info.started_at;
    if (test.last_passed != Timestamp{}) test.last_passed = info.started_at;
    if (const auto found = failures.find(test.id); found != failures.end())
      record_failure(history, index, *found->second);
  }
  for (auto& [key, sample] : history.samples) sample.seen_at = info.started_at;
  Run& run = history.runs.front();
  run.info = info;
  history::drop_details_of_mass_failures(run, history.tests);
  run.damaged = run.damaged || proof.runner.fault || !proof.runner.ran_to_the_end;
  if (!shard.empty()) run.shards[shard] = static_cast<std::uint32_t>(run.ran.size());
  return history;
}

}  // namespace flaky::proof
