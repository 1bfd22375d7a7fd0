#include "execute/suspect.hpp"

#include <algorithm>

#include "judge/attempts.hpp"
#include "judge/statistics.hpp"

namespace flaky::execute {
namespace {
namespace suspecting {

using enum AttemptScope;
using judge::has_passed_in;
using judge::tally;

constexpr std::uint32_t kMeasuringTries = 10;
constexpr std::uint32_t kTriesOfASuspiciousRate = 20;
constexpr double kSuspicious = 0.02;
/// After this long in one scope, only the fewest tries are made.
constexpr Seconds kPatience{30};

Need need_to_measure(const BlamedFailure& failure, AttemptScope scope, const StageCosts& costs) {
  if (judge::chance_by_history(failure) < judge::kTooRare) return Need::none;
  const std::uint32_t tries = tally(failure, {scope}).executions;
  if (tries < kMeasuringTries && costs.spent + costs.last <= costs.for_measuring)
    return Need::measuring;
  const FailureRate all = tally(failure, {first, alone, neighbours, context});
  const bool suspicious =
      all.failures >= 2 &&
      judge::chance_of_at_least(all.failures, all.executions, failure.earlier) < kSuspicious;
  return suspicious && tries < kTriesOfASuspiciousRate && costs.spent < kPatience ? Need::measuring
                                                                                  : Need::none;
}

Need need_of_a_pass(const BlamedFailure& failure, AttemptScope scope, const StageCosts& costs) {
  if (has_passed_in(failure, scope)) return need_to_measure(failure, scope, costs);
  const bool enough = !judge::is_known_flake(failure) && costs.spent > kPatience &&
                      tally(failure, {scope}).executions >= judge::kFewestTries;
  return enough || judge::is_hopeless(failure, scope) ? Need::none : Need::verdict;
}

/// A test that cannot pass by itself may need another, which a few tries in its context will show.
Need need_of_a_few(const BlamedFailure& failure, const StageCosts& costs) {
  const std::uint32_t tries = tally(failure, {context}).executions;
  return tries == 0 || (tries < judge::kFewestTries && costs.spent + costs.last < kPatience / 2)
             ? Need::verdict
             : Need::none;
}

Need need_of_context(const Suspect& suspect, const StageCosts& costs) {
  const BlamedFailure& failure = suspect.failure;
  if (suspect.rounds_with_moved_error >= judge::kFewestTries) return Need::none;
  if (has_passed_in(failure, first)) {
    const bool unsettled = tally(failure, {repeat}).failures > 0 &&
                           !has_passed_in(failure, repeat) &&
                           tally(failure, {context}).failures == 0;
    return unsettled ? need_of_a_few(failure, costs) : Need::none;
  }
  if (tally(failure, {alone, neighbours}).executions == 0)
    return need_of_a_pass(failure, context, costs);
  if (has_passed_in(failure, neighbours)) return Need::none;
  if (failure.edited && !judge::is_known_flake(failure) && failure.blame != Blame::base)
    return Need::none;
  if (has_passed_in(failure, alone))
    return judge::has_proof(failure) ? Need::none : need_of_a_pass(failure, context, costs);
  if (judge::has_proof(failure)) return need_to_measure(failure, context, costs);
  return failure.blame == Blame::base ? Need::none : need_of_a_few(failure, costs);
}

Need need_of_a_repeat(const Suspect& suspect) {
  const BlamedFailure& failure = suspect.failure;
  if (!suspect.repeated || !judge::has_proof(failure) || judge::is_hopeless(failure, repeat))
    return Need::none;
  const bool shown_flaky =
      tally(failure, {first, context}).failures > 0 ||
      (has_passed_in(failure, repeat) && tally(failure, {repeat}).failures > 0);
  return shown_flaky && !judge::is_known_flake(failure) ? Need::none : Need::measuring;
}

}  // namespace suspecting
}  // namespace

bool Suspect::has_failed() const {
  return !std::ranges::all_of(failure.attempts, &Attempt::passed);
}

bool Suspect::may_be_a_victim() const {
  const FailureRate alone = judge::tally(failure, {AttemptScope::alone});
  return alone.executions > 0 && alone.failures == 0;
}

bool Suspect::needs_other_tests() const {
  using enum AttemptScope;
  return judge::tally(failure, {first, context}).failures == 0 &&
         judge::has_passed_in(failure, context) && !judge::has_passed_in(failure, repeat);
}

Need need_of_attempt(const Suspect& suspect, AttemptScope scope, const StageCosts& costs) {
  if (scope == AttemptScope::context) return suspecting::need_of_context(suspect, costs);
  if (scope == AttemptScope::repeat) return suspecting::need_of_a_repeat(suspect);
  // A known flake's pass will excuse it, so it is given the chance to meet a new polluter at once.
  const AttemptScope fitting =
      judge::is_known_flake(suspect.failure) ? AttemptScope::neighbours : AttemptScope::alone;
  if (scope != fitting || suspect.failure.attempts.front().passed) return Need::none;
  return suspecting::need_of_a_pass(suspect.failure, scope, costs);
}

}  // namespace flaky::execute
