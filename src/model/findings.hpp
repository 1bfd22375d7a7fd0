#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/diagnosis.hpp"
#include "model/experiment.hpp"
#include "model/failure.hpp"
#include "model/history.hpp"
#include "model/objection.hpp"
#include "model/verdict.hpp"

namespace flaky {

struct Link {
  std::string title;
  std::string url;
};

/// An issue or pull request that reports a test's flakiness.
struct LinkedReport {
  std::int64_t number = 0;
  bool open_issue = false;
  Link link;
};

/// What the repository adds to a verdict.
struct TestNotes {
  /// Relative to the repository's root; empty where the test was not found.
  std::string file;
  std::uint32_t line = 0;
  std::vector<std::string> owners;
  /// The test's quarantine status in a few words; empty if it is not listed.
  std::string quarantine;
  std::optional<Diagnosis> diagnosis;
  std::vector<LinkedReport> reports;
  std::optional<Reproduction> reproduction;
  /// Proof that the test is fixed. Only `explain` looks for it.
  std::optional<FixCheck> fix;
  /// A shell command that makes the test fail or, if none is known, that searches for one.
  std::string command;
};

/// An entry of the quarantine list.
struct QuarantinedTest {
  std::string id;
  std::vector<std::string> owners;
  std::optional<Timestamp> since;
};

/// A test that was released from quarantine, or has stopped flaking for too long for chance.
struct FixedTest {
  TestIndex test = 0;
  std::vector<std::string> owners;
  /// When the fix became known.
  Timestamp at{};
  /// From the first flake to the release from quarantine or, with no release, to the last flake.
  /// Unset if the history holds no flake.
  std::optional<double> days_to_fix;
};

/// A test that passed in the current run, but had failed on the same code first.
struct LatePass {
  std::string test;
  std::string message;
  /// The current change adds the test.
  bool added = false;
  FailureRate rate;
  std::string command;
};

/// A test that the current change adds, and whose code looks likely to flake.
struct RiskyTest {
  std::string test;
  std::string file;
  std::uint32_t line = 0;
  Diagnosis diagnosis;
};

/// The run being triaged, or all of its variants together.
struct Triage {
  std::vector<JudgedFailure> failures;
  std::uint64_t tests_run = 0;
  /// Tests that passed only on a retry.
  std::uint32_t retried = 0;
  /// Reasons to doubt that `failures` is complete.
  std::vector<Objection> doubts;
  std::optional<GateResult> gate;
  /// Checks of the quarantined tests that the change touches. They do not affect the gate.
  std::vector<FixCheck> fix_checks;
  /// Only the first few, and no quarantined tests.
  std::vector<LatePass> late_passes;
  /// The run is the default branch's own.
  bool on_base_branch = false;
  /// We ran the command and it passed, but it left no report.
  bool passed_without_report = false;
  /// We ran the command, and it failed for a reason that no failed test explains.
  bool command_failed = false;
  /// We ran the command, and it passed though a test failed.
  bool command_ignores_failures = false;

  [[nodiscard]] bool gate_fails() const { return gate && !gate->passed(); }
};

/// All that the renderers show.
struct Findings {
  History history;
  Judgement judgement;
  int min_flips = 3;
  int window_days = 14;
  std::map<TestIndex, TestNotes> notes;
  std::optional<Triage> current;
  std::vector<Warning> warnings;
  /// What the reader should know first, such as a partial history; one plain sentence each.
  std::vector<std::string> notices;
  /// Where to find more: the full report, the quarantine pull request.
  std::vector<Link> links;
  std::vector<RiskyTest> risky_tests;
  /// Oldest first. They are already applied to `history`.
  std::vector<Rename> renames;
  Experiments experiments;
  /// `owner/name`; may be empty.
  std::string repository;
  std::vector<QuarantinedTest> quarantined;
  /// When each released test left the quarantine, by id.
  std::map<std::string, Timestamp, std::less<>> released;
  std::vector<FixedTest> fixed;
  /// Other owners' tests have been taken out.
  bool of_some_owners = false;

  /// Returns empty notes for a test that has none.
  [[nodiscard]] const TestNotes& notes_of(TestIndex test) const {
    static const TestNotes none;
    const auto found = notes.find(test);
    return found != notes.end() ? found->second : none;
  }
};

/// What one report covers: at least one repository, all judged at the same moment. The first holds
/// the notices and warnings of all.
struct Repositories : std::span<const Findings> {
  Repositories(const Findings& one) : span{&one, 1} {}
  Repositories(const std::vector<Findings>& several) : span{several} {}
};

}  // namespace flaky
