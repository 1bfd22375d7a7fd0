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
struct NoTestRan {
  std::string variant;
};
struct MissingTests {
  std::string variant;
  std::size_t missing = 0;
  std::size_t usual = 0;
};
struct StepCancelled {};
struct StepSkipped {};
/// The test step failed, and no test did.
struct UnexplainedStepFailure {};

/// Failures that stay red for one reason.
struct UnexcusedFailures {
  enum class Why : std::uint8_t {
    new_failure,
    base_without_proposal,
    not_quarantined,
    mass_failure,
    quarantined_elsewhere,
    quarantined_but_edited,
    quarantined_but_persistent,
    quarantined_for_another_error,
  };
  Why why = Why::new_failure;
  std::vector<std::string> tests;
};

struct UnreadHistory {};
struct UnknownChanges {};
struct UnreadQuarantineList {};
struct MissingReport {
  std::string file;
};
struct MissingVariant {
  std::string variant;
};
struct ReportsOfAnotherJob {};

/// Another job's objection, as its comment has stored it.
struct Quoted {
  std::string sentence;
};

}  // namespace objection

using Objection =
    std::variant<objection::NoReport, objection::UnreadableReports, objection::DamagedReport,
                 objection::NoTestRan, objection::MissingTests, objection::StepCancelled,
                 objection::StepSkipped, objection::UnexplainedStepFailure,
                 objection::UnexcusedFailures, objection::UnreadHistory, objection::UnknownChanges,
                 objection::UnreadQuarantineList, objection::MissingReport,
                 objection::MissingVariant, objection::ReportsOfAnotherJob, objection::Quoted>;

struct GateResult {
  std::vector<Objection> objections;
  [[nodiscard]] bool passed() const { return objections.empty(); }
};

}  // namespace flaky
