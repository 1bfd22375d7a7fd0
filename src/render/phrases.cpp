#include "render/phrases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "render/attempts.hpp"
#include "support/text.hpp"

namespace flaky::render {
namespace {

std::string times(std::uint32_t count) {
  return count == 1 ? "once" : count == 2 ? "twice" : count_of(count, "time");
}

std::string out_of(const FailureRate& rate) {
  return fmt::format("{} of {}", with_commas(rate.failures), count_of(rate.executions, "run"));
}

constexpr std::string_view kToFindOut =
    "Run it again: if it passes, it is a flake. `flaky-detector run` does that for you.";

std::string describe_difference(const Difference& difference) {
  const auto& [now, usually] = difference;
  if (now.empty())
    return usually.empty() ? "" : fmt::format(" This lacks its usual \"{}\".", usually);
  if (usually.empty()) return fmt::format(" New here is \"{}\".", now);
  return fmt::format(" This has \"{}\" where its flake has \"{}\".", now, usually);
}

/// A test that fails in several variants counts once, under the blame that asks most of the author.
struct BlameCounts {
  std::map<Blame, std::size_t> known;
  std::size_t cannot_tell = 0;
};

BlameCounts count_tests_by_blame(const Triage& triage) {
  BlameCounts counts;
  std::set<std::string_view> counted;
  for (const Blame blame : {Blame::new_failure, Blame::mass, Blame::base, Blame::flaky}) {
    for (const bool cannot_tell : {false, true}) {
      for (const BlamedFailure& failure : triage.failures) {
        if (failure.blame == blame && failure.cannot_tell() == cannot_tell &&
            counted.insert(failure.test).second) {
          ++(cannot_tell ? counts.cannot_tell : counts.known[blame]);
        }
      }
    }
  }
  return counts;
}

}  // namespace

std::string percent(double share) {
  return fmt::format("{:.{}f}%", share * 100,
                     share > 0 && share < 0.0095 ? (share < 0.00095 ? 2 : 1) : 0);
}

std::string describe(const FailureRate& rate) {
  if (rate.executions == 0) return "not yet measured in CI";
  return fmt::format("{} ({}; likely {} to {})", percent(rate.value()), out_of(rate),
                     percent(rate.low), percent(rate.high));
}

std::string describe(const Cost& cost) {
  std::vector<std::string> parts;
  if (cost.red_runs > 0) parts.push_back(count_of(cost.red_runs, "red run"));
  if (cost.pull_requests > 0) parts.push_back(count_of(cost.pull_requests, "pull request"));
  if (cost.rerun_minutes >= 0.5) {
    parts.push_back(with_commas(static_cast<std::uint64_t>(std::llround(cost.rerun_minutes))) +
                    " min re-run");
  }
  return join(parts, ", ");
}

std::string describe(const Reason& reason) {
  const std::string failures = count_of(reason.count, "failure");
  switch (reason.kind) {
    case ReasonKind::flip_window:
      return fmt::format("flipped {} inside one window", times(reason.count));
    case ReasonKind::same_commit:
      return fmt::format("failed {} on a commit where it also passed", times(reason.count));
    case ReasonKind::passed_on_retry:
      return fmt::format("passed on a retry {}", times(reason.count));
    case ReasonKind::in_experiments: return "both passed and failed in experiments on one commit";
    case ReasonKind::recurring_failure:
      return fmt::format("failed the same way on {} unrelated changes", with_commas(reason.count));
    case ReasonKind::pull_request_change:
      return fmt::format("{} came with a pull request's own commits", failures);
    case ReasonKind::default_branch_broken:
      return fmt::format("{} came while the default branch was broken", failures);
    case ReasonKind::mass_failure:
      return fmt::format("{} came when one error took down much of a run", failures);
    case ReasonKind::counted_once:
      return "is one flake with its function or subtest, and is counted there";
    case ReasonKind::failing_streak:
      return fmt::format("failed its last {} runs in a row", with_commas(reason.count));
  }
  return {};
}

std::string describe(const BlamedFailure& failure) {
  if (!failure.attempts.empty() && failure.blame != Blame::mass) return describe_attempts(failure);
  switch (failure.ground) {
    case BlameGround::no_known_flake:
      return "It is not a known flake, and it is not failing this way on the base branch.";
    case BlameGround::unknown_error:
      return "It is a flaky test, but it has never flaked with this error." +
             (failure.difference ? describe_difference(*failure.difference) : "");
    case BlameGround::too_many_flakes:
      return fmt::format(
          "It is a known flake, but {} failed together, which is far more than chance gives.",
          count_of(failure.count, "flaky test"));
    case BlameGround::unread_history:
      return "Some of the earlier results that would tell could not be read. The warnings say why.";
    case BlameGround::too_little_history:
      if (failure.nearly_as_on_base) {
        return "The base branch's last run failed it much like this, but with other values. Fix or "
               "re-run the base to find out.";
      }
      if (failure.rate.failures > 0) {
        return fmt::format("It has flaked much like this once, but with other values. {}",
                           kToFindOut);
      }
      return fmt::format(
          "The history has {} of it, so nothing shows whether it is flaky or was failing already. "
          "{}",
          failure.count == 0 ? "no other run" : "only " + count_of(failure.count, "other run"),
          kToFindOut);
    case BlameGround::beside_new_failures:
      return fmt::format(
          "It looks like its known flake, but {} beside it newly fail, and their cause may be its "
          "own. Fix those first.",
          count_of(failure.count, "test"));
    case BlameGround::no_error:
      return fmt::format(
          "It is a flaky test, but its report does not say what went wrong, so this may be "
          "anything. {}",
          kToFindOut);
    case BlameGround::other_variant:
      return "It flakes in another variant, but never has in this one.";
    case BlameGround::unproven:
      return "Other pull requests failed it this way, but nothing shows that it fails on unchanged "
             "code.";
    case BlameGround::test_edited: return "It is a flaky test, but this change edits it.";
    case BlameGround::beyond_known_rate:
      return fmt::format("It flakes in {} of runs, which does not explain failing {} here.",
                         percent(failure.rate.value()), times(failure.count));
    case BlameGround::known_flake:
      return fmt::format("It has flaked with this error before. Its flake rate is {} ({}).",
                         percent(failure.rate.value()), out_of(failure.rate));
    case BlameGround::failing_on_base:
      return fmt::format("It failed the same way in the base branch's last {}.",
                         failure.count == 1 ? "run" : count_of(failure.count, "run"));
    case BlameGround::shared_error:
      return fmt::format("{} fell to this one error.", count_of(failure.count, "test"));
    default: return {};  // The other grounds come with attempts.
  }
}

std::string describe(const Warning& warning) {
  return warning.message.starts_with(warning.file) ? warning.message
                                                   : warning.file + ": " + warning.message;
}

std::string describe_variants(const Verdict& verdict) {
  std::vector<std::string> names = verdict.variants;
  if (std::ranges::all_of(names, &std::string::empty)) return {};
  std::ranges::replace(names, std::string{}, "the unnamed variant");
  const std::string last = names.back();
  names.pop_back();
  return (verdict.confined ? "only on " : "on ") +
         (names.empty() ? last : join(names, ", ") + " and " + last);
}

std::string run_label(const RunInfo& run) {
  return run.attempt > 1 ? fmt::format("{} (attempt {})", run.id, run.attempt) : run.id;
}

std::string_view error_label(std::string_view signature) {
  return signature.empty() ? "(no message)" : signature;
}

std::string spaced_pattern(std::string_view pattern, std::size_t max_runs) {
  std::string spaced = pattern.size() > max_runs ? "…" : "";
  for (const char letter : pattern.substr(pattern.size() - std::min(pattern.size(), max_runs))) {
    if (!spaced.empty()) spaced += ' ';
    spaced += letter;
  }
  return spaced;
}

bool was_run_again(const Triage& triage) {
  return std::ranges::none_of(triage.failures, [](const BlamedFailure& failure) {
    return failure.blame == Blame::flaky && failure.attempts.empty();
  });
}

std::string headline(const Triage& triage) {
  if (triage.failures.empty()) {
    if (!triage.doubts.empty() || triage.tests_run == 0)
      return "No failure was reported, but the results are incomplete";
    return triage.tests_run == 1 ? "The one test passed"
                                 : fmt::format("All {} passed", count_of(triage.tests_run, "test"));
  }
  const BlameCounts all = count_tests_by_blame(triage);
  auto counts = all.known;
  std::vector<std::string> parts;
  const auto add = [&](Blame blame, std::string_view one, std::string_view several) {
    const std::size_t count = counts[blame];
    if (count == 0) return;
    parts.push_back(fmt::format("{} {}",
                                parts.empty() ? count_of(count, "failure") : with_commas(count),
                                count == 1 ? one : several));
  };
  add(Blame::new_failure, "looks like yours", "look like yours");
  if (all.cannot_tell > 0) {
    parts.push_back(parts.empty()
                        ? fmt::format("Can't tell whether {} {} from this change",
                                      count_of(all.cannot_tell, "failure"),
                                      all.cannot_tell == 1 ? "comes" : "come")
                        : fmt::format("can't tell about {} more", with_commas(all.cannot_tell)));
  }
  add(Blame::mass, "is part of a mass failure", "fell to one error");
  if (was_run_again(triage)) {
    add(Blame::flaky, "is a flake, and passed when run again",
        "are flakes, and passed when run again");
  } else {
    add(Blame::flaky, "is a known flake", "are known flakes");
  }
  add(Blame::base, "also fails on the base branch", "also fail on the base branch");
  std::string counted = join(parts, "; ");
  if (counts[Blame::new_failure] + counts[Blame::mass] + all.cannot_tell > 0) return counted;
  return (triage.doubts.empty() ? "Nothing here is new: " : "The results are incomplete; ") +
         counted;
}

}  // namespace flaky::render
