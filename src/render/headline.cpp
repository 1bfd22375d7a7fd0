#include "render/headline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "render/blame_words.hpp"
#include "render/failure_list.hpp"
#include "render/phrases.hpp"
#include "support/text.hpp"

namespace flaky::render {
namespace {
namespace heading {

/// Counts tests by class. A test that fails in several variants counts once, in its worst class.
std::map<FailureClass, std::size_t> count_tests(const Triage& triage) {
  std::map<std::string_view, FailureClass> tests;
  for (const JudgedFailure& failure : triage.failures) {
    if (failure.through_subtests) continue;
    FailureClass& worst = tests.try_emplace(failure.test, FailureClass::flake).first->second;
    worst = std::min(worst, class_of(failure));
  }
  std::map<FailureClass, std::size_t> counts;
  for (const auto& [test, failure_class] : tests) ++counts[failure_class];
  return counts;
}

bool is_incomplete(const Triage& triage) {
  return !triage.doubts.empty() ||
         (triage.failures.empty() &&
          ((triage.tests_run == 0 && !triage.passed_without_report) || triage.gate_fails()));
}

/// Running the job again would not help then, however flaky the failures are.
bool excuses_nothing(const Triage& triage) {
  return triage.gate && std::ranges::any_of(triage.gate->objections, [](const Objection& one) {
           return std::holds_alternative<objection::UnknownChanges>(one) ||
                  std::holds_alternative<objection::UnreadQuarantineList>(one) ||
                  std::holds_alternative<objection::UnusableSettings>(one);
         });
}

bool adds_a_flake(const Triage& triage) {
  return std::ranges::any_of(triage.late_passes, &LatePass::added);
}

std::string without_failures(const Triage& triage) {
  if (triage.command_failed) return "The test command failed";
  if (is_incomplete(triage)) return "No failure was reported, but the results are incomplete";
  if (triage.command_ignores_failures) return "The test command passed, though some tests failed";
  if (triage.tests_run == 0) return "The test command passed";
  std::string passed = triage.tests_run == 1
                           ? "The one test passed"
                           : fmt::format("All {} passed", count_of(triage.tests_run, "test"));
  if (adds_a_flake(triage)) return passed + ", but this change adds a flaky test";
  if (triage.late_passes.empty()) return passed;
  return fmt::format("{}, but {} only when run again", passed,
                     with_commas(std::max<std::size_t>(triage.late_passes.size(), triage.retried)));
}

std::string with_failures(const Triage& triage, std::map<FailureClass, std::size_t> counts) {
  using enum FailureClass;
  std::vector<std::string> parts;
  const auto add = [&](std::size_t count, std::string_view one, std::string_view several) {
    if (count == 0) return;
    parts.push_back(fmt::format("{} {}",
                                parts.empty() ? count_of(count, "failure") : with_commas(count),
                                count == 1 ? one : several));
  };
  // An outage also causes a mass failure, so say only that it may be the author's.
  if (const std::size_t many = counts[one_of_many]; many == 0) {
    add(counts[yours], "looks like yours", "look like yours");
  } else {
    add(counts[yours] + many, "may be yours", "may be yours");
    if (many > 1)
      parts.back() += fmt::format(", {} with the same error",
                                  counts[yours] == 0 ? "all" : with_commas(many) + " of them");
  }
  if (const std::size_t count = counts[unclear]; count > 0) {
    parts.push_back(parts.empty()
                        ? fmt::format("Can't tell whether {} {} from this change",
                                      count_of(count, "failure"), count == 1 ? "comes" : "come")
                        : fmt::format("can't tell about {} more", with_commas(count)));
  }
  if (was_run_again(triage)) {
    add(counts[flake], "is a flake, and passed when run again",
        "are flakes, and passed when run again");
  } else {
    add(counts[flake], "is a known flake", "are known flakes");
  }
  add(counts[on_the_list], "is quarantined", "are quarantined");
  if (triage.on_base_branch) {
    add(counts[base], "was there before this commit", "were there before this commit");
  } else {
    add(counts[base], "also fails on the base branch", "also fail on the base branch");
  }
  return join(parts, "; ");
}

}  // namespace heading
}  // namespace

bool was_run_again(const Triage& triage) {
  return std::ranges::none_of(triage.failures, [](const JudgedFailure& failure) {
    return class_of(failure) == FailureClass::on_the_list ||
           (failure.blame() == Blame::flaky && failure.attempts.log.empty());
  });
}

std::string headline(const Triage& triage) {
  const auto counts = heading::count_tests(triage);
  if (counts.empty()) return heading::without_failures(triage);
  std::string counted = heading::with_failures(triage, counts);
  if (counts.begin()->first <= FailureClass::unclear) return counted;
  if (heading::is_incomplete(triage)) return "The results are incomplete; " + counted;
  if (heading::adds_a_flake(triage)) return "This change adds a flaky test; " + counted;
  return (triage.gate_fails() ? "Nothing here is new, but the gate fails: "
                              : "Nothing here is new: ") +
         counted;
}

std::string what_to_do(const Triage& triage) {
  constexpr std::size_t kMostSteps = 3;
  std::vector<std::string> steps;
  const auto add = [&](std::string_view step) {
    if (!step.empty() && steps.size() < kMostSteps && std::ranges::count(steps, step) == 0)
      steps.emplace_back(step);
  };
  if (heading::is_incomplete(triage))
    add(triage.command_failed ? "See the command's output for what failed."
                              : "Find out why the results are incomplete.");
  for (const ListedFailure& listed : list_failures(triage)) {
    const bool could_be_excused = class_of(*listed.failure) >= FailureClass::on_the_list;
    add(could_be_excused && heading::excuses_nothing(triage)
            ? "See the job's warnings for why no failure can be excused."
            : next_step(*listed.failure, triage.on_base_branch));
  }
  if (heading::adds_a_flake(triage))
    add("Make the new test reliable, before it fails other people's changes.");
  if (steps.empty() && triage.gate_fails()) add("See why the gate fails, and run the job again.");
  if (!steps.empty()) return join(steps, " ");
  // With no gate, the failed test step still turns the job red.
  const bool is_red = !triage.gate && !triage.failures.empty();
  return is_red ? "Nothing in this change. If the job is red, run it again later." : "Nothing.";
}

std::string_view icon_of(const Triage& triage) {
  if (triage.gate_fails() || std::ranges::any_of(triage.failures, needs_action)) return "❌";
  if (heading::is_incomplete(triage)) return "⚠️";
  return triage.failures.empty() && triage.late_passes.empty() ? "✅" : "🟡";
}

std::string describe(const LatePass& late) {
  const std::string start = "It failed, then passed on the same code";
  if (late.added) return start + ", and this change adds it.";
  return late.rate.failures > 1
             ? fmt::format("{}; it flakes in {}.", start, share_of_runs(late.rate))
             : start + ", so it is flaky.";
}

}  // namespace flaky::render
