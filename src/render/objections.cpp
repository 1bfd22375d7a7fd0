#include "render/objections.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/text.hpp"

namespace flaky::render {
namespace {
namespace objecting {

using namespace objection;

std::string in_variant(const std::string& variant) {
  return variant.empty() ? "" : " in " + variant;
}

std::string_view predicate(UnexcusedFailures::Why why) {
  using enum UnexcusedFailures::Why;
  switch (why) {
    case new_failure: break;
    case base_without_proposal:
      return "not new, but a broken base excuses only pull requests, merge groups and branches run "
             "with --base";
    case cannot_tell: return "not excused, since too little is known to tell a flake from a bug";
    case not_proved: return "not excused, since nothing shows a flake or a broken base";
    case quarantined_for_no_error:
      return "quarantined by an entry that can excuse nothing: it lists no `signatures`, and the "
             "history has no such failure";
    case not_quarantined: return "not quarantined";
    case mass_failure: return "part of a mass failure, which is never excused";
    case quarantined_elsewhere: return "quarantined only in other variants";
    case quarantined_but_edited: return "quarantined, but edited by this change";
    case quarantined_but_persistent:
      return "quarantined, but failing far more often than a flake would";
    case quarantined_for_another_error:
      return "quarantined, but failing with an error that it is not known for";
    case quarantined_but_not_flaking: return "quarantined, but not shown to be a flake this time";
  }
  return "new";
}

struct Writer {
  Names names;

  [[nodiscard]] std::string code(const std::string& name) const {
    return names == Names::in_backticks ? in_backticks(name) : name;
  }

  [[nodiscard]] std::string name_a_few(std::vector<std::string> tests) const {
    constexpr std::size_t kNamed = 3;
    const bool more = tests.size() > kNamed;
    tests.resize(std::min(tests.size(), kNamed));
    for (std::string& test : tests) test = code(test);
    return join(tests, ", ") + (more ? " and others" : "");
  }

  [[nodiscard]] std::string sentence(NoReport) const {
    return "No test report was found for this run.";
  }
  [[nodiscard]] std::string sentence(UnreadableReports reports) const {
    return count_of(reports.count, "report") +
           " of this run could not be read, and may hide failures.";
  }
  [[nodiscard]] std::string sentence(const DamagedReport& report) const {
    return fmt::format(
        "A report{} is damaged, or shows a failure outside any test, a crash or a data race.",
        in_variant(report.variant));
  }
  [[nodiscard]] std::string sentence(const NoTestRan& run) const {
    return fmt::format("No test ran{}.", in_variant(run.variant));
  }
  [[nodiscard]] std::string sentence(const StaleReport& report) const {
    return fmt::format(
        "A report{} is more than a day older than this run, so these tests may not have run. "
        "Delete old reports before testing.",
        in_variant(report.variant));
  }
  [[nodiscard]] std::string sentence(const MissingTests& gap) const {
    return fmt::format(
        "{} of the {} usual tests did not run{}: the runner may have stopped early, or a shard "
        "died.{}",
        with_commas(gap.missing), with_commas(gap.usual), in_variant(gap.variant),
        gap.example.empty() ? ""
                            : " Nothing shows that this change removes " + code(gap.example) + ".");
  }
  [[nodiscard]] std::string sentence(const UnreportedFile& added) const {
    return fmt::format(
        "This change adds {}, but no report has a test from it: it may have failed to load.{}",
        code(added.file),
        contains(added.file, ".test.") || contains(added.file, ".spec.")
            ? " jest-junit shows that only with JEST_JUNIT_REPORT_TEST_SUITE_ERRORS=true."
            : "");
  }
  [[nodiscard]] std::string sentence(StepCancelled) const { return "The test step was cancelled."; }
  [[nodiscard]] std::string sentence(StepSkipped) const { return "The test step was skipped."; }
  [[nodiscard]] std::string sentence(UnexplainedStepFailure) const {
    return "The test step failed, but no report shows a failure. Coverage and lint checks need "
           "steps of their own.";
  }
  [[nodiscard]] std::string sentence(const UnexcusedFailures& failures) const {
    const std::size_t count = failures.tests.size();
    return fmt::format("{} {} {}: {}.", count, count == 1 ? "failure is" : "failures are",
                       predicate(failures.why), name_a_few(failures.tests));
  }
  [[nodiscard]] std::string sentence(UnreadHistory) const {
    return "The history could not be read, so no failure is excused.";
  }
  [[nodiscard]] std::string sentence(UnknownChanges) const {
    return "The files that this change edits could not be listed, so no failure is excused.";
  }
  [[nodiscard]] std::string sentence(UnreadQuarantineList) const {
    return "The quarantine list could not be read, so no failure is excused.";
  }
  [[nodiscard]] std::string sentence(UnusableSettings) const {
    return "The base branch's .github/flaky-detector.toml could not be applied, so no failure is "
           "excused. A warning in the log says why.";
  }
  [[nodiscard]] std::string sentence(const MissingReport& report) const {
    return fmt::format("The report {} is missing, and may hide failures.", code(report.file));
  }
  [[nodiscard]] std::string sentence(const MissingVariant& missing) const {
    return fmt::format("The usual variant '{}' left no report: its job may have died.",
                       missing.variant);
  }
  [[nodiscard]] std::string sentence(ReportsOfAnotherJob) const {
    return "This job left no report. Those among the run's artifacts may be of another job or "
           "attempt.";
  }
  [[nodiscard]] std::string what_happened(const RoundFault& fault) const {
    using enum RoundFault::Kind;
    switch (fault.kind) {
      case crash:
        return fmt::format("crashed ({}). It is not known in which test, so it is not excused.",
                           code(fault.detail));
      case build_error: return fmt::format("could not build or load {}.", code(fault.detail));
      case race:
        return fmt::format(
            "reported a data race ({}). It is not known in which test, so it is not excused.",
            code(fault.detail));
      case timeout:
        return fmt::format("timed out ({}). It is not known in which test, so it is not excused.",
                           fault.detail);
      case outside_error:
        return fmt::format("had an error outside its tests: {}", code(fault.detail));
      case unexplained_exit:
        return fmt::format("ended with exit status {}, which no test's failure explains.",
                           fault.detail);
      case no_report: return fmt::format("left no report that can be read ({}).", fault.detail);
      case failed_without_report:
        return fmt::format(
            "failed with exit status {}. It left no report that names a failed test, so nothing "
            "was run again. If it runs tests, have it write a JUnit report (--reports says where), "
            "or name a supported runner with --runner.",
            fault.detail);
      case test_not_run:
        return fmt::format("was asked for {}, but its report does not show that test running.",
                           code(fault.detail));
      case interrupted: break;
    }
    return "was interrupted.";
  }
  [[nodiscard]] std::string sentence(const RoundFault& fault) const {
    return fmt::format(
        "{} {}", fault.rerun == 0 ? "The test command" : fmt::format("Re-run {}", fault.rerun),
        what_happened(fault));
  }
  [[nodiscard]] std::string sentence(TooManyFailures many) const {
    return fmt::format("{} failed, and max-failures is {}, so none was run again.",
                       count_of(many.failures, "test"), many.limit);
  }
  [[nodiscard]] std::string sentence(NeverRanToTheEnd) const {
    return "Can't tell whether a failure hid a later test or check, since the whole command never "
           "passed. If its tests need a fresh database or the like, give a `reset` command.";
  }
  [[nodiscard]] std::string sentence(const Quoted& quoted) const { return quoted.sentence; }
};

}  // namespace objecting
}  // namespace

std::string describe(const Objection& objection, Names names) {
  return std::visit([&](const auto& one) { return objecting::Writer{names}.sentence(one); },
                    objection);
}

std::vector<std::string> sentences(const std::vector<Objection>& objections, Names names) {
  std::vector<std::string> all;
  all.reserve(objections.size());
  for (const Objection& objection : objections) all.push_back(describe(objection, names));
  return all;
}

}  // namespace flaky::render
