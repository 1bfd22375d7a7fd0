#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/enum_names.hpp"
#include "model/failure.hpp"
#include "model/history.hpp"

/// What `reproduce`, `hunt` and `verify` try, and what they find. See docs/fixing.md.
namespace flaky {

/// Which tests run with a test.
enum class Company : std::uint8_t {
  alone,
  /// The tests in `Condition::after` run first.
  chosen,
  /// The user's command as it is.
  suite,
  /// All the tests, in the order of `Condition::order`.
  reordered,
};
constexpr auto names_of(Company) { return std::array{"alone", "chosen", "suite", "reordered"}; }

/// The one thing that an experiment changes, besides which other tests run.
enum class Factor : std::uint8_t {
  none,
  hash_seed,
  random_seed,
  runner_seed,
  time_zone,
  locale,
  terminal_width,
  umask,
  /// The test runs twice in one process.
  twice,
  /// The clock shows another date or hour.
  clock,
  // The rest are stress factors, which can cause failures that CI would never see.
  workers,
  short_pauses,
  long_pauses,
  low_priority,
  late_callbacks,
  /// Other processes run the same test meanwhile.
  side_by_side,
};
constexpr auto names_of(Factor) {
  return std::array{"none",        "hash-seed",    "random-seed",    "runner-seed",
                    "time-zone",   "locale",       "terminal-width", "umask",
                    "twice",       "clock",        "workers",        "short-pauses",
                    "long-pauses", "low-priority", "late-callbacks", "side-by-side"};
}

struct Condition {
  static constexpr std::uint32_t kUsualOrder = 0;
  static constexpr std::uint32_t kReversed = 1;

  Company company = Company::alone;
  /// The ids of the tests to run first, in order.
  std::vector<std::string> after;
  /// `kUsualOrder`, `kReversed`, or else the seed of a shuffle.
  std::uint32_t order = kUsualOrder;
  Factor factor = Factor::none;
  /// The factor's value, such as a seed or a time zone.
  std::string value;

  bool operator==(const Condition&) const = default;
  [[nodiscard]] bool is_stress() const { return factor >= Factor::workers; }
  [[nodiscard]] bool has_seed() const {
    return factor != Factor::none && factor <= Factor::runner_seed;
  }
  [[nodiscard]] Condition with(Factor other, std::string other_value = {}) const {
    return {company, after, order, other, std::move(other_value)};
  }
};

struct PlacedTest {
  std::string id;
  /// Relative to the repository's root; empty where the test was not found.
  std::string file;
  std::uint32_t line = 0;
};

/// Something that one test leaves behind for another.
struct LeftState {
  enum class Kind : std::uint8_t { working_folder, variable, file, seed, attribute };
  friend constexpr auto names_of(Kind) {
    return std::array{"working-folder", "variable", "file", "seed", "attribute"};
  }

  Kind kind = Kind::attribute;
  /// A variable's name, a file's path, or an attribute as code. Empty for the working folder.
  std::string name;
  /// Where it is changed, as `file:line`; may be empty.
  std::string place;

  // The rest is used to write a patch, and is not stored.
  /// Code in the test's language that saves and restores the state. `§` stands for a variable's
  /// name, and a tab for one level of indentation.
  std::string save;
  std::string restore;
  /// Python code that restores the initial value without saving it first; may be empty.
  std::string reset;
  /// The Python imports and fixtures that this code needs.
  std::vector<std::string> imports;
  std::vector<std::string> fixtures;
  /// For a file.
  bool is_new = false;
  bool is_folder = false;

  [[nodiscard]] std::string key() const { return std::string{name_of(kind)} + " " + name; }
};

/// A commit that may have introduced a test's failures.
struct Culprit {
  std::string commit;
  std::string author;
  std::string subject;
  double probability = 0;
  /// This is the oldest commit searched, so the real culprit may be earlier.
  bool or_earlier = false;

  explicit operator bool() const { return !commit.empty(); }
};

struct Bisection {
  std::string test;
  /// The likeliest first.
  std::vector<Culprit> candidates;
  std::uint32_t runs = 0;
  /// Why the search could not be made, as a sentence; or empty.
  std::string problem;

  [[nodiscard]] bool is_found() const {
    return problem.empty() && !candidates.empty() && candidates.front().probability >= 0.95 &&
           !candidates.front().or_earlier;
  }
};

/// The user's command, and how many tests it ran.
struct SuiteOutline {
  std::string command;
  std::uint32_t tests = 0;
};

/// A condition under which a test has failed.
struct Reproduction {
  enum class Course : std::uint8_t {
    /// The test also passes.
    flaky,
    /// The test passed at first, and then never again.
    ever_since,
    always,
  };
  friend constexpr auto names_of(Course) { return std::array{"flaky", "ever-since", "always"}; }

  std::string test;
  Condition condition;
  FailureCount count;
  /// The results without the condition or, with `needs`, after those tests. May have no runs.
  FailureCount control;
  /// If false, the condition may have nothing to do with the failure.
  bool confirmed = false;
  Course course = Course::flaky;
  /// The test has passed under some condition. Not stored.
  bool has_passed = false;
  /// The tests of `condition.after`, and the tests that must run first for this one to pass.
  std::vector<PlacedTest> polluters;
  std::vector<PlacedTest> needs;
  /// Importing the polluters' files is enough to cause the failure.
  bool by_import = false;
  SuiteOutline suite;
  std::string message;
  /// A shell command that reproduces the failure. Empty unless `confirmed`.
  std::string command;
  /// The state that the polluters were shown to leave behind.
  std::vector<LeftState> state;
  /// From the weekly job: the commit that introduced the failure, and a proved patch; or empty.
  Culprit culprit;
  std::string patch;

  // The rest is not stored.
  std::string signature;
  /// The commit on which the failure was reproduced, and whether that was in this checkout.
  std::string commit;
  bool is_own = false;
};

/// Returns a cause from docs/causes.md, or empty if the condition shows none.
std::string_view cause_shown_by(const Reproduction& reproduction);

/// A reproduction, with advice on fixing its cause. The advice may be empty.
struct ShownCause {
  Reproduction reproduction;
  std::string advice;
};

/// The result of a search for a reproduction.
struct SearchResult {
  struct Tried {
    /// The first condition tried with this company and factor.
    Condition condition;
    std::uint32_t runs = 0;
  };

  /// Not `confirmed` if no condition worked. It may then hold a failure that never recurred.
  Reproduction best;
  /// Failures with other errors than the recorded ones.
  std::vector<Reproduction> other_errors;
  std::vector<Tried> tried;
  /// Conditions that this machine cannot provide, each with the reason.
  std::vector<std::string> skipped;
  bool out_of_time = false;
  /// The test's first failure, as a history of one run. Empty if the test never failed.
  History sample;
};

/// Runs of a test that show whether it has been fixed.
struct FixCheck {
  /// What rules out a proof, besides a failure.
  enum class Obstacle : std::uint8_t {
    none,
    /// The test is missing, or was at least once skipped or an expected failure.
    not_run,
    /// The command leaves out tests that the condition needs.
    narrower_command,
    /// The code is the same as when the failure was reproduced.
    unchanged,
    /// The test was not seen to fail without the fix.
    never_failed,
  };

  std::string test;
  Condition condition;
  /// How often the test used to fail under `condition`. With no failures, a rate is assumed.
  FailureCount before;
  std::uint32_t runs_needed = 0;
  FailureCount count;
  std::string message;
  Obstacle obstacle = Obstacle::none;
  /// The failure was reproduced on this same code, so passes show only that something else differs.
  bool is_unchanged = false;
  /// The suite with which the failure was reproduced.
  SuiteOutline suite;

  [[nodiscard]] bool is_proved() const {
    return count.failures == 0 && count.runs >= runs_needed && obstacle == Obstacle::none;
  }
};

/// The result of a search for a patch.
struct Repair {
  Reproduction reproduction;
  /// Why there is no patch, as sentences.
  std::string problem;
  std::vector<LeftState> state;
  /// A unified diff.
  std::string patch;
  FixCheck check;
  bool by_model = false;
  std::uint32_t runs = 0;

  [[nodiscard]] bool is_proved() const { return check.runs_needed > 0 && check.is_proved(); }
};

/// The failure rate assumed for a test with no measured rate.
inline constexpr double kAssumedFixRate = 0.05;

/// The newest results that a history holds, by test id.
struct Experiments {
  struct DatedCheck {
    FixCheck check;
    RunInfo run;
  };

  /// An unconfirmed reproduction never replaces a confirmed one.
  std::map<std::string, Reproduction, std::less<>> reproductions;
  /// When a reproduction was last searched for.
  std::map<std::string, Timestamp, std::less<>> searched;
  /// The checks that were conclusive, oldest first.
  std::multimap<std::string, DatedCheck, std::less<>> checks;
};

}  // namespace flaky
