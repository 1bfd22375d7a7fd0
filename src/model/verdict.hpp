#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/enum_names.hpp"
#include "model/history.hpp"
#include "model/run.hpp"

namespace flaky {

enum class Status : std::uint8_t { healthy, flaky, broken, recovered };
constexpr auto names_of(Status) { return std::array{"healthy", "flaky", "broken", "recovered"}; }

enum class ReasonKind : std::uint8_t {
  // Evidence of flakiness.
  flip_window,
  same_commit,
  passed_on_retry,
  in_experiments,
  recurring_failure,
  // Explanations of failures that are not flakes.
  pull_request_change,
  default_branch_broken,
  mass_failure,
  // Why a test is broken.
  failing_streak,
  // The flake is counted for the test's Go parent or subtest instead.
  counted_once,
};
constexpr auto names_of(ReasonKind) {
  return std::array{"flip-window",           "same-commit",       "passed-on-retry",
                    "in-experiments",        "recurring-failure", "pull-request-change",
                    "default-branch-broken", "mass-failure",      "failing-streak",
                    "counted-once"};
}

struct Reason {
  ReasonKind kind = ReasonKind::flip_window;
  /// Flips for `flip_window`; unrelated changes for `recurring_failure`; otherwise failures.
  std::uint32_t count = 0;
  /// The newest few runs in which the test failed this way, oldest first.
  std::vector<RunIndex> runs;
};

/// The earliest window with the most flips, in the variant that has the most.
struct FlipWindow {
  std::uint32_t flips = 0;
  /// `P` or `F` for each run, up to the last flip.
  std::string pattern;
  std::string variant;
};

/// How often a test flakes in the variants where it does, leaving out explained failures.
/// For a test that never flaked, how often it failed.
struct FailureRate {
  std::uint32_t failures = 0;
  std::uint32_t executions = 0;
  /// 95% Wilson interval.
  double low = 0;
  double high = 1;

  [[nodiscard]] double value() const { return executions == 0 ? 0 : 1.0 * failures / executions; }
};

struct VariantRate {
  std::string variant;
  FailureRate rate;
  FailureRate recent_rate;
};

/// What flakes cost in some period, or would have cost but for the gate.
struct Cost {
  std::uint32_t red_runs = 0;
  std::uint32_t pull_requests = 0;
  double rerun_minutes = 0;
  auto operator<=>(const Cost&) const = default;
};

/// What a flake costs in one run.
struct RunPrice {
  /// The same for all runs of one pull request; 0 for a run of none.
  std::uint32_t pull_request = 0;
  /// The next attempt's minutes, divided among the failures that it cleared; 0 with no re-run.
  double rerun_minutes = 0;
  /// It had failures, and the gate excused them all.
  bool kept_green = false;
};

struct SignatureCount {
  SignatureIndex signature = 0;
  std::uint32_t count = 0;
};

struct Verdict {
  TestIndex test = 0;
  Status status = Status::healthy;
  /// At least `min_flips` flips inside some window, explained or not.
  bool violation = false;
  FlipWindow window;
  /// The variants in which the test is flaky, recovered or broken; sorted. The unnamed one is "".
  std::vector<std::string> variants;
  /// It also ran in other variants, and did not flake there.
  bool confined = false;
  std::vector<Reason> reasons;
  FailureRate rate;
  /// The rate in the period of `cost`. It has no executions if the test did not flake then.
  FailureRate recent_rate;
  Cost cost;
  /// The errors it is known to flake with, commonest first.
  std::vector<SignatureCount> signatures;
  /// Every run in which it flaked, oldest first.
  std::vector<RunIndex> flaked_in;
  /// The runs of `flaked_in` in which a retry passed.
  std::vector<RunIndex> retried_in;
  /// The first and last flake or, for a test that never flaked, the first and last failure.
  std::optional<RunIndex> first_sighting;
  std::optional<RunIndex> last_sighting;
  /// `rate` by variant, if the test flakes in several.
  std::vector<VariantRate> variant_rates;
  /// The test is flaky, but exists only in one unmerged change.
  bool unmerged = false;

  [[nodiscard]] bool counts_as_flaky() const { return status == Status::flaky && !unmerged; }
};

/// Flaky or broken tests that share an error.
struct FailureGroup {
  SignatureIndex signature = 0;
  std::vector<TestIndex> tests;
  std::uint32_t failures = 0;
};

struct Judgement {
  /// Every test that is not healthy, every violation and, on request, the rest. Costliest first.
  std::vector<Verdict> verdicts;
  /// Two or more tests each; largest first.
  std::vector<FailureGroup> groups;
  /// Runs in which one error took down much of the suite; ascending.
  std::vector<RunIndex> mass_failures;
  /// Skips included.
  std::uint64_t executions = 0;
  /// As given, or as the runs suggest.
  std::string default_branch;
  Timestamp window_start{};
  Timestamp window_end{};
  /// The user's `--since`, if given. Rates and the trend then start there too.
  std::optional<Timestamp> since;
  /// For each run.
  std::vector<RunPrice> prices;

  /// Costs are counted from here to `window_end`.
  [[nodiscard]] Timestamp period_start() const { return since.value_or(window_start); }
  [[nodiscard]] std::size_t flaky_count() const {
    return static_cast<std::size_t>(std::ranges::count_if(verdicts, &Verdict::counts_as_flaky));
  }
};

/// What a failure, or a pass on a retry, turned out to be.
enum class FailureFinding : std::uint8_t {
  unexplained,
  // Flakes.
  /// The test also passed in the experiments that the run summarises.
  in_experiments,
  passed_on_retry,
  same_commit,
  recurring,
  /// Not evidence by itself, but it resembles the proven flakes of this test.
  like_its_flakes,
  flipping,
  // Explained otherwise.
  pull_request_change,
  default_branch_broken,
  mass_failure,
  failing_streak,
};

/// One test's verdict, with each of its runs and what the judge made of it.
struct Explanation {
  struct Step {
    Execution execution;
    /// Meaningful where the execution has an incident.
    FailureFinding finding = FailureFinding::unexplained;
    /// What `run`'s re-runs showed; or empty.
    std::string proof;
  };

  Verdict verdict;
  std::vector<Step> steps;
  /// The renames that led to the test's current id, oldest first.
  std::vector<Rename> renames;
};

}  // namespace flaky
