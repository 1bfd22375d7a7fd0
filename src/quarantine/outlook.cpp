#include "quarantine/outlook.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace flaky::quarantine {
namespace {

using Answer = RetryOutlook::Answer;
using Ground = RetryOutlook::Ground;

/// A retry runs moments later in the same process, so it meets the same leftovers, machine, date
/// and hash seed.
constexpr std::array<std::string_view, 5> kLastingCauses{"order-dependency", "environment", "clock",
                                                         "unordered-collection", "resource"};
constexpr std::array<std::string_view, 4> kPassingCauses{"randomness", "timing", "concurrency",
                                                         "network"};

Answer answer_for_cause(std::string_view cause, Runner runner) {
  // Go draws a map's order anew each time that it is read.
  if (cause == "unordered-collection" && runner == Runner::go) return Answer::likely;
  if (std::ranges::count(kLastingCauses, cause) > 0) return Answer::unlikely;
  return std::ranges::count(kPassingCauses, cause) > 0 ? Answer::likely : Answer::unknown;
}

}  // namespace

RetryOutlook retry_outlook(const Evidence& evidence, TestIndex test) {
  RetryOutlook outlook;
  const Verdict* verdict = evidence.verdict_of(test);
  if (verdict == nullptr) return outlook;
  for (const RunIndex run : verdict->flaked_in) {
    const Incident* incident = evidence.history().runs[run].incident_of(test);
    if (incident == nullptr || incident->retries == 0 ||
        evidence.history().runs[run].info.is_provoked())
      continue;
    ++outlook.retried;
    if (incident->outcome == Outcome::passed) ++outlook.rescued;
  }
  const auto& diagnosis = evidence.notes_of(test).diagnosis;
  if (diagnosis) outlook.cause = diagnosis->cause;

  const Answer by_cause = answer_for_cause(outlook.cause, evidence.history().tests[test].runner);
  if (diagnosis && diagnosis->shown && by_cause == Answer::unlikely) {
    outlook.ground = Ground::experiment;
    outlook.answer = Answer::unlikely;
  } else if (outlook.retried > 0) {
    outlook.ground = Ground::past_retries;
    outlook.answer = 2 * outlook.rescued >= outlook.retried ? Answer::likely : Answer::unlikely;
  } else if (by_cause != Answer::unknown) {
    outlook.ground = Ground::cause;
    outlook.answer = by_cause;
  } else if (std::ranges::count(verdict->reasons, ReasonKind::same_commit, &Reason::kind) > 0) {
    outlook.ground = Ground::passed_in_new_job;
  }
  return outlook;
}

}  // namespace flaky::quarantine
