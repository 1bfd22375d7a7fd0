#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace flaky {

/// What keeps a build red. `render::describe` makes the sentences.
namespace objection {

struct NoReport {};
struct UnreadableReports {
  std::size_t count = 0;
};
struct DamagedReport {
  std::string variant;
};
struct StaleReport {
  std::string variant;
};
struct NoTestRan {
  std::string variant;
};
struct MissingTests {
  std::string variant;
  std::size_t missing = 0;
  std::size_t usual = 0;
  /// One missing test, if their names are known.
  std::string example;
};
/// The change adds a file of tests, and the reports have nothing from it.
struct UnreportedFile {
  std::string file;
};
struct StepCancelled {};
struct StepSkipped {};
/// The test step failed, and no test did.
struct UnexplainedStepFailure {};

/// Failures that stay red for one reason.
struct UnexcusedFailures {
  enum class Why : std::uint8_t {
    new_failure,
    cannot_tell,
    not_proved,
    base_without_proposal,
    not_quarantined,
    mass_failure,
    quarantined_elsewhere,
    quarantined_but_edited,
    quarantined_but_persistent,
    quarantined_for_another_error,
    quarantined_for_no_error,
    quarantined_but_not_flaking,
  };
  Why why = Why::new_failure;
  std::vector<std::string> tests;
};

struct UnreadHistory {};
struct UnknownChanges {};
struct UnreadQuarantineList {};
struct UnusableSettings {};
struct MissingReport {
  std::string file;
};
struct MissingVariant {
  std::string variant;
};
struct ReportsOfAnotherJob {};

/// One launch of the test command went wrong in a way that no test's failure explains.
struct RoundFault {
  enum class Kind : std::uint8_t {
    crash,
    /// Includes a test file that did not load.
    build_error,
    race,
    timeout,
    /// An error that the runner reports outside any test.
    outside_error,
    unexplained_exit,
    no_report,
    /// The command failed, and left no report that says why.
    failed_without_report,
    /// A test that was asked for is not in the report.
    test_not_run,
    interrupted,
  };
  Kind kind = Kind::crash;
  /// A few words from the runner, a test's id or an exit status.
  std::string detail;
  /// 0 for the first run.
  std::uint32_t rerun = 0;
};
struct TooManyFailures {
  std::size_t failures = 0;
  std::size_t limit = 0;
};
/// A failure may have kept later tests or checks from running, and no re-run completed.
struct NeverRanToTheEnd {};

/// Another job's objection, as stored in the pull request's comment.
struct Quoted {
  /// Code is in backticks.
  std::string sentence;
};

}  // namespace objection

using Objection =
    std::variant<objection::NoReport, objection::UnreadableReports, objection::DamagedReport,
                 objection::StaleReport, objection::NoTestRan, objection::MissingTests,
                 objection::UnreportedFile, objection::StepCancelled, objection::StepSkipped,
                 objection::UnexplainedStepFailure, objection::UnexcusedFailures,
                 objection::UnreadHistory, objection::UnknownChanges,
                 objection::UnreadQuarantineList, objection::MissingReport,
                 objection::MissingVariant, objection::ReportsOfAnotherJob, objection::RoundFault,
                 objection::TooManyFailures, objection::NeverRanToTheEnd, objection::Quoted,
                 objection::UnusableSettings>;

struct GateResult {
  std::vector<Objection> objections;
  /// One flag for each failure that the gate was given.
  std::vector<bool> excused;

  [[nodiscard]] bool passed() const { return objections.empty(); }
};

}  // namespace flaky
