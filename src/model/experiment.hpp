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
  /// Those of `Condition::after`, before it.
  chosen,
  /// The user's command as it is.
  suite,
  /// All the tests, in the order of `Condition::order`.
  reordered,
};
constexpr auto names_of(Company) { return std::array{"alone", "chosen", "suite", "reordered"}; }

/// The one thing besides its company that is changed for a test.
enum class Factor : std::uint8_t {
  none,
  hash_seed,
  random_seed,
  runner_seed,
  time_zone,
  locale,
  terminal_width,
  umask,
  /// It runs twice in one process.
  twice,
  /// The clock shows another date or hour.
  clock,
  // Stress: it can fail a test that CI never would.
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
  /// Ids, in their order.
  std::vector<std::string> after;
  /// Any other number is the seed of a shuffle.
  std::uint32_t order = kUsualOrder;
  Factor factor = Factor::none;
  /// The factor's, such as a seed or a time zone.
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

  // For a patch, and not stored.
  /// Code in the test's language. In it, `§` stands for a variable's name and a tab for one level
  /// of indentation.
  std::string save;
  std::string restore;
  /// Python that gives it its first value with nothing saved; may be empty.
  std::string reset;
  /// What that code needs in Python.
  std::vector<std::string> imports;
  std::vector<std::string> fixtures;
  /// For a file.
  bool is_new = false;
  bool is_folder = false;

  [[nodiscard]] std::string key() const { return std::string{name_of(kind)} + " " + name; }
};

/// A commit that may have begun a test's failures.
struct Culprit {
  std::string commit;
  std::string author;
  std::string subject;
  double probability = 0;
  /// It is the oldest that was searched, and so stands for those before it too.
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
    /// It also passes.
    flaky,
    /// It passed at first, and then never again.
    ever_since,
    always,
  };
  friend constexpr auto names_of(Course) { return std::array{"flaky", "ever-since", "always"}; }

  std::string test;
  Condition condition;
  FailureCount count;
  /// Without what the condition adds or, for a test with `needs`, after those. May have no runs.
  FailureCount control;
  /// Otherwise the condition may have nothing to do with the failure.
  bool confirmed = false;
  Course course = Course::flaky;
  /// Under any condition. Not stored.
  bool has_passed = false;
  /// The tests of `condition.after`, and those without which it fails.
  std::vector<PlacedTest> polluters;
  std::vector<PlacedTest> needs;
  /// Loading the polluters' files is enough.
  bool by_import = false;
  SuiteOutline suite;
  std::string message;
  /// For a shell. Empty unless it is `confirmed`.
  std::string command;
  /// What its polluters leave, where that has been shown.
  std::vector<LeftState> state;
  /// From the weekly job: the commit that began it, and a proved patch. Either may be empty.
  Culprit culprit;
  std::string patch;

  // Not stored.
  std::string signature;
  /// The code on which it was made, as in `RunInfo`, and whether that was in this very checkout.
  std::string commit;
  bool is_own = false;
};

/// One of docs/causes.md; empty where the condition shows none.
std::string_view cause_shown_by(const Reproduction& reproduction);

/// A reproduction, with the fix for what it shows; that may be empty.
struct ShownCause {
  Reproduction reproduction;
  std::string advice;
};

/// What a search for a reproduction came to.
struct SearchResult {
  struct Tried {
    /// The first of its kind.
    Condition condition;
    std::uint32_t runs = 0;
  };

  /// Not `confirmed` where nothing worked. It may then hold a failure that never came again.
  Reproduction best;
  /// Failures with other errors than the recorded ones.
  std::vector<Reproduction> other_errors;
  std::vector<Tried> tried;
  /// Conditions that this machine cannot give, each with what it lacks.
  std::vector<std::string> skipped;
  bool out_of_time = false;
  /// The test's first failure, as a history of one run; no run where it had none.
  History sample;
};

/// Runs of a test that show whether it has been fixed.
struct FixCheck {
  /// What rules out a proof, besides a failure.
  enum class Obstacle : std::uint8_t {
    none,
    /// At least once it was skipped or failed as expected, or it is missing.
    not_run,
    /// The command leaves out tests that the condition needs.
    narrower_command,
    /// The code is that on which it was made to fail.
    unchanged,
    /// It was not seen to fail without the fix.
    never_failed,
  };

  std::string test;
  Condition condition;
  /// How it used to fail under that. With no failures, a rate is assumed.
  FailureCount before;
  std::uint32_t runs_needed = 0;
  FailureCount count;
  std::string message;
  Obstacle obstacle = Obstacle::none;
  /// It was made to fail on this very code, so passes show only that something else differs.
  bool is_unchanged = false;
  /// That of its reproduction.
  SuiteOutline suite;

  [[nodiscard]] bool is_proved() const {
    return count.failures == 0 && count.runs >= runs_needed && obstacle == Obstacle::none;
  }
};

/// What the search for a patch came to.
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

/// Assumed of a test that is not known to fail at any rate.
inline constexpr double kAssumedFixRate = 0.05;

/// The newest results that a history holds, by test id.
struct Experiments {
  struct DatedCheck {
    FixCheck check;
    RunInfo run;
  };

  /// A confirmed one outlasts any that is not.
  std::map<std::string, Reproduction, std::less<>> reproductions;
  /// When a reproduction was last searched for.
  std::map<std::string, Timestamp, std::less<>> searched;
  /// Those that came to an answer, oldest first.
  std::multimap<std::string, DatedCheck, std::less<>> checks;
};

}  // namespace flaky
