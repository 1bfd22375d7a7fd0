#include "render/attempts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "render/phrases.hpp"
#include "support/text.hpp"

namespace flaky::render {
namespace {
namespace attempting {

std::string name_of_base(const std::string& name) { return name.empty() ? "the base" : name; }

/// "fails 9 of 20 runs here, and 0 of 20 on main"
std::string counts(FailureCount here, FailureCount on_base, const std::string& base) {
  std::string own =
      fmt::format("fails {} of {} here", with_commas(here.failures), count_of(here.runs, "run"));
  if (on_base.runs == 0) return own;
  return fmt::format("{}, and {} of {} on {}", own, with_commas(on_base.failures),
                     with_commas(on_base.runs), name_of_base(base));
}

std::string without_control(const JudgedFailure& failure, const std::string& base) {
  const std::string& problem = failure.attempts.control_problem;
  if (failure.verdict.on_base.failures == 0) {
    return fmt::format(". Can't tell whether {} has this failure too: {}", base,
                       problem.empty() ? "it was not run there" : problem);
  }
  if (problem.empty() && failure.verdict.on_base.rate() < 1)
    return ". Can't tell whether this change makes it fail more often";
  if (problem.empty())
    return ", but with another error there. Can't tell whether this change adds a fault of its own";
  return fmt::format(". Can't tell whether {} fails it without this change: {}", base, problem);
}

std::string conclusion(const JudgedFailure& failure) {
  const Attempts& attempts = failure.attempts;
  const std::string base = name_of_base(attempts.base_name);
  if (failure.verdict.lacks_control || failure.verdict.ground == BlameGround::no_control)
    return without_control(failure, base);
  const bool is_new = failure.history.added || attempts.control == Control::lacks_test;
  switch (failure.verdict.ground) {
    case BlameGround::known_flake:
      return "; it is a known flake, and flakes in " + share_of_runs(failure.rate_to_show());
    case BlameGround::new_flake: return ", so it is a flake, and is now recorded as one";
    case BlameGround::keeps_failing:
      return is_new ? fmt::format(", and {} does not have it", base) : "";
    case BlameGround::fails_after_other_tests:
      return "; it passes alone, so an earlier test leaves something behind that makes it fail";
    case BlameGround::adds_flaky_test:
      if (is_new) return ", so this change adds a flaky test";
      [[fallthrough]];
    case BlameGround::made_flakier:
      return fmt::format(
          "{}, so this change has made it flakier",
          failure.verdict.on_base.runs > 0
              ? ""
              : fmt::format(", and failed {} of its {}",
                            with_commas(failure.history.earlier.failures),
                            count_of(failure.history.earlier.executions, "earlier run")));
    case BlameGround::out_of_budget: return ". Can't tell whose it is: the budget ended first";
    case BlameGround::not_run_again:
      return ". Can't tell whose it is: the re-runs stopped, since the build fails anyway";
    case BlameGround::failing_on_base:
      return failure.verdict.on_base.failures > 0
                 ? ", in the same way"
                 : fmt::format("; the last runs of {} failed it in the same way", base);
    case BlameGround::start_not_restored:
      return ". Can't tell whether it is a flake, since it could not be run from the same start: " +
             (attempts.start_obstacle.empty() ? "it stopped failing when `setup` ran, which may "
                                                "have changed your own environment"
                                              : attempts.start_obstacle);
    case BlameGround::not_on_base:
      return fmt::format(
          ". A crash, a data race or a counterexample shows a defect however seldom it comes, and "
          "{}",
          attempts.control_problem.empty()
              ? base + " was not seen to have this one"
              : fmt::format("we can't tell whether {} has this one: {}", base,
                            attempts.control_problem));
    case BlameGround::fails_first_attempt:
      return ". The last run of this change also failed only its first attempt, so that attempt "
             "probably leaves behind what the test needs";
    default: return {};
  }
}

}  // namespace attempting
}  // namespace

std::string describe_attempts(const JudgedFailure& failure) {
  const Attempts& attempts = failure.attempts;
  FailureCount here = failure.verdict.here;
  // Release 1.1.0 stored no counts with its comments.
  if (here.runs == 0) {
    for (const Attempt& attempt : attempts.log) here.add(!attempt.passed);
  }
  const bool follows = !attempts.leader.empty() && failure.blame() == Blame::new_failure;
  return fmt::format(
      "It {}{}{}.",
      follows ? fmt::format("has the same error as {}, which ", in_backticks(attempts.leader)) : "",
      attempting::counts(here, failure.verdict.on_base, attempts.base_name),
      attempting::conclusion(failure));
}

std::vector<std::string> sentences(const RepeatSummary& repeats) {
  std::vector<std::string> all;
  all.reserve(repeats.flaky_before.size());
  for (const auto& [test, here, on_base] : repeats.flaky_before) {
    all.push_back(fmt::format(
        "{} {} when it is repeated. That does not show that this change made it flakier.",
        in_backticks(test), attempting::counts(here, on_base, repeats.base_name)));
  }
  if (repeats.changed == 0) return all;
  const std::string tests = "This change adds or edits " + count_of(repeats.changed, "test");
  if (repeats.rounds == 0) {
    all.push_back(tests + ". No extra repeats were run.");
  } else {
    all.push_back(fmt::format("{}. {} repeated {}.", tests,
                              repeats.repeated < repeats.changed
                                  ? fmt::format("The {} most changed were", repeats.repeated)
                              : repeats.changed == 1 ? "It was"
                                                     : "They were",
                              times(repeats.rounds)));
  }
  for (const std::string& id : repeats.need_other_tests)
    all.push_back(in_backticks(id) +
                  " passes in its suite, but never alone: it needs another test to run first.");
  for (const std::string& id : repeats.cannot_be_repeated) {
    all.push_back(in_backticks(id) +
                  " passed, but cannot be repeated. It needs a slow test before it, or state "
                  "outside the checkout that a `reset` command would restore.");
  }
  return all;
}

}  // namespace flaky::render
