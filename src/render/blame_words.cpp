#include "render/blame_words.hpp"

#include <fmt/format.h>

#include "render/attempts.hpp"
#include "render/phrases.hpp"
#include "support/text.hpp"

namespace flaky::render {
namespace {

std::string describe_difference(const Difference& difference) {
  const auto& [now, usually] = difference;
  if (now.empty()) return usually.empty() ? "" : ": this lacks its usual " + in_backticks(usually);
  if (usually.empty()) return ": new here is " + in_backticks(now);
  return fmt::format(": this has {} where its flake has {}", in_backticks(now),
                     in_backticks(usually));
}

std::string describe_short_history(const JudgedFailure& failure) {
  if (failure.history.base == Match::other_values)
    return "The base branch's last run failed it much like this, but with other values.";
  if (failure.history.rate.failures > 0)
    return "It has flaked much like this once, but with other values.";
  return fmt::format(
      "The history has {} of it, so nothing shows whether it is flaky or was failing already.",
      failure.verdict.count == 0 ? "no other run"
                                 : "only " + count_of(failure.verdict.count, "other run"));
}

std::string_view step_for_new_failure(const JudgedFailure& failure) {
  using enum BlameGround;
  if (failure.history.base == Match::other_values && failure.verdict.cannot_tell())
    return "Fix the base branch, or run its tests again, to find out.";
  if (failure.verdict.lacks_control)
    return "Fix the test, which fails every time, here or on the base branch.";
  switch (failure.verdict.ground) {
    case start_not_restored:
      return "Fix what kept the tests from starting as they first did, and run them again.";
    case no_control:
      return "Make the test reliable, or let the base be run so that the two can be compared.";
    case not_on_base: return "Fix the defect that the test has found.";
    case fails_first_attempt:
      return "Make the test pass in a fresh environment. A `reset` command lets re-runs show that.";
    case too_little_history:
    case no_error:
      return "Run it again: if it passes, it is a flake. `flaky-detector run` does that for you.";
    case unread_history:
    case unproven:
    case too_many_flakes:
    case test_edited:
      return "Run the job again: a test that passes then is flaky, and one that fails again needs "
             "a fix.";
    case not_run_again:
    case beside_new_failures: return "Fix the new failures first, and then look at the rest again.";
    case made_flakier:
    case adds_flaky_test:
      return "Make the test reliable: on this code it passes only some of the time.";
    case fails_after_other_tests:
      return "Find the earlier test that makes it fail; `flaky-detector reproduce` does that.";
    case out_of_budget: return "Run the test yourself, or raise the `budget` to try for longer.";
    default: return "Fix what this change broke.";
  }
}

}  // namespace

FailureClass class_of(const JudgedFailure& failure) {
  switch (failure.blame()) {
    case Blame::flaky: return FailureClass::flake;
    case Blame::base: return FailureClass::base;
    case Blame::mass: return FailureClass::one_of_many;
    case Blame::new_failure: break;
  }
  // Only the quarantine list can excuse a new failure.
  if (failure.excused == true) return FailureClass::on_the_list;
  return failure.verdict.cannot_tell() ? FailureClass::unclear : FailureClass::yours;
}

bool needs_action(const JudgedFailure& failure) {
  return !failure.excused.value_or(class_of(failure) > FailureClass::unclear);
}

std::string_view label_of(const JudgedFailure& failure) {
  switch (class_of(failure)) {
    case FailureClass::yours: break;
    case FailureClass::one_of_many: return "Mass failure";
    case FailureClass::unclear: return "Can't tell whose failure";
    case FailureClass::on_the_list: return "Quarantined";
    case FailureClass::base: return "Failing on the base branch";
    case FailureClass::flake:
      return failure.verdict.ground == BlameGround::new_flake ? "New flake" : "Known flake";
  }
  return "New failure";
}

std::string describe(const JudgedFailure& failure) {
  if (class_of(failure) == FailureClass::on_the_list)
    return "The base branch's quarantine list excuses this test when it fails with this error.";
  if (!failure.attempts.log.empty() && failure.blame() != Blame::mass)
    return describe_attempts(failure);
  switch (failure.verdict.ground) {
    case BlameGround::no_known_flake:
      return "Apart from this change it is not a known flake, and the base branch does not fail "
             "this way.";
    case BlameGround::unknown_error:
      return fmt::format(
          "It is a flaky test, but it has never flaked with this error{}.",
          failure.history.difference ? describe_difference(*failure.history.difference) : "");
    case BlameGround::too_many_flakes:
      return fmt::format(
          "It is a known flake, but {} failed together, which is far more than chance gives.",
          count_of(failure.verdict.count, "flaky test"));
    case BlameGround::unread_history:
      return "Some of the earlier results that would tell could not be read; the warnings say why.";
    case BlameGround::too_little_history: return describe_short_history(failure);
    case BlameGround::beside_new_failures:
      return fmt::format(
          "It looks like its known flake, but it may share a cause with {} that newly fail in this "
          "run.",
          count_of(failure.verdict.count, "test"));
    case BlameGround::no_error:
      return "It is a flaky test, but its report does not say what went wrong, so this may be "
             "anything.";
    case BlameGround::other_variant:
      return "It flakes in another variant, but never has in this one.";
    case BlameGround::unproven:
      return "Other pull requests failed it this way, but nothing shows that it fails on unchanged "
             "code.";
    case BlameGround::test_edited: return "It is a flaky test, but this change edits it.";
    case BlameGround::beyond_known_rate:
      return fmt::format("It flaked in {} of {} before, which does not explain failing {} here.",
                         with_commas(failure.history.rate.failures),
                         count_of(failure.history.rate.executions, "run"),
                         times(failure.verdict.count));
    case BlameGround::known_flake:
      return fmt::format("It has flaked with this error before, and flakes in {}.",
                         share_of_runs(failure.rate_to_show()));
    case BlameGround::failing_on_base:
      return fmt::format(
          "It failed the same way in the base branch's last {}.",
          failure.verdict.count == 1 ? "run" : count_of(failure.verdict.count, "run"));
    case BlameGround::shared_error:
      return fmt::format("{} failed with the same error, which is never excused as a flake.",
                         count_of(failure.verdict.count, "test"));
    default: return {};  // The other grounds come with attempts.
  }
}

std::string_view next_step(const JudgedFailure& failure, bool on_base_branch) {
  if (!needs_action(failure)) return {};
  switch (class_of(failure)) {
    case FailureClass::one_of_many:
      return "Fix the error that many tests share or, if a service was down, run the job again.";
    case FailureClass::base:
      return on_base_branch ? "Fix what keeps failing on this branch."
                            : "Have the base branch fixed, and then run the job again.";
    case FailureClass::flake:
      return "Run the job again, since the gate does not excuse every flake.";
    default: return step_for_new_failure(failure);
  }
}

}  // namespace flaky::render
