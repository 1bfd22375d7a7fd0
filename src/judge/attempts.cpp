#include "judge/attempts.hpp"

#include <algorithm>
#include <utility>

#include "judge/statistics.hpp"

namespace flaky::judge {
namespace {

/// With no rate to go by: a flake that fails 60% of the time gets through in all but 1 run in 250.
constexpr std::uint32_t kTriesWithNoRate = 10;
constexpr std::uint32_t kMostTries = 60;

std::pair<Blame, BlameGround> verdict_of(const BlamedFailure& failure, bool cut_off) {
  using enum BlameGround;
  const bool has_passed = std::ranges::any_of(failure.attempts, &Attempt::passed);
  // Its own attempts can show that the values in which it differs from the base's failure vary.
  const bool values_vary = std::ranges::any_of(failure.attempts, [&](const Attempt& attempt) {
    return !attempt.passed && attempt.message != failure.message;
  });
  const bool as_on_base =
      failure.blame == Blame::base || (failure.nearly_as_on_base && values_vary);
  if (!has_proof(failure) && as_on_base) return {Blame::base, failing_on_base};
  if (has_passed && failure.edited && !is_known_flake(failure))
    return {Blame::new_failure, adds_flaky_test};
  if (has_proof(failure)) {
    if (chance_by_history(failure) < kTooRare) return {Blame::new_failure, made_flakier};
    return {Blame::flaky, is_known_flake(failure) ? known_flake : new_flake};
  }
  if (cut_off) return {Blame::new_failure, out_of_budget};
  return {Blame::new_failure, has_passed ? fails_after_other_tests : keeps_failing};
}

}  // namespace

FailureRate tally(const BlamedFailure& failure, std::initializer_list<AttemptScope> scopes) {
  FailureRate counts;
  for (const Attempt& attempt : failure.attempts) {
    if (std::ranges::find(scopes, attempt.scope) == scopes.end()) continue;
    ++counts.executions;
    counts.failures += attempt.passed ? 0 : 1;
  }
  return counts;
}

bool has_passed_in(const BlamedFailure& failure, AttemptScope scope) {
  return std::ranges::any_of(failure.attempts, [&](const Attempt& attempt) {
    return attempt.passed && attempt.scope == scope;
  });
}

bool is_known_flake(const BlamedFailure& failure) {
  return failure.ground == BlameGround::known_flake || failure.ground == BlameGround::test_edited ||
         failure.ground == BlameGround::beyond_known_rate ||
         failure.ground == BlameGround::too_many_flakes ||
         failure.ground == BlameGround::beside_new_failures ||
         (failure.ground == BlameGround::too_little_history && failure.rate.failures > 0);
}

bool has_proof(const BlamedFailure& failure) {
  return has_passed_in(failure, AttemptScope::first) ||
         has_passed_in(failure, AttemptScope::context) ||
         (is_known_flake(failure) && has_passed_in(failure, AttemptScope::neighbours));
}

double chance_by_history(const BlamedFailure& failure) {
  using enum AttemptScope;
  FailureRate seen = tally(failure, {first, context});
  // Where it never passes it may lack a test that it needs, which says nothing of its rate.
  for (const AttemptScope scope : {alone, neighbours, repeat}) {
    if (!has_passed_in(failure, scope)) continue;
    const FailureRate more = tally(failure, {scope});
    seen.failures += more.failures;
    seen.executions += more.executions;
  }
  // One failure is why it was run again, and is no news.
  return seen.failures < 2 ? 1
                           : chance_of_at_least(seen.failures, seen.executions, failure.earlier);
}

bool is_hopeless(const BlamedFailure& failure, AttemptScope scope) {
  const FailureRate tries = tally(failure, {scope});
  if (tries.failures < tries.executions || tries.executions == 0) return false;
  if (tries.executions >= kMostTries) return true;
  if (is_known_flake(failure)) {
    const std::uint32_t streak = tries.failures + tally(failure, {AttemptScope::first}).failures;
    return chance_of_at_least(streak, streak, failure.earlier) < kTooRare;
  }
  if (!has_passed_in(failure, AttemptScope::alone)) return tries.executions >= kTriesWithNoRate;
  return tries.executions >= kFewestTries &&
         chance_of_at_least(tries.failures, tries.failures, tally(failure, {AttemptScope::alone})) <
             kTooRare;
}

void blame_by_attempts(BlamedFailure& failure, bool cut_off) {
  std::tie(failure.blame, failure.ground) = verdict_of(failure, cut_off);
}

}  // namespace flaky::judge
