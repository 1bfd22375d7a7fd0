#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/blame.hpp"
#include "model/diagnosis.hpp"
#include "model/experiment.hpp"
#include "model/history.hpp"
#include "model/objection.hpp"
#include "model/rename.hpp"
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
  /// A few words on its place in the quarantine; empty when it is not listed.
  std::string quarantine;
  std::optional<Diagnosis> diagnosis;
  std::vector<LinkedReport> reports;
  std::optional<Reproduction> reproduction;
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
  std::vector<BlamedFailure> failures;
  std::uint64_t tests_run = 0;
  /// Tests that passed only on a retry.
  std::uint32_t retried = 0;
  /// Why the failures may not be the whole story.
  std::vector<Objection> doubts;
  std::optional<GateResult> gate;
  /// Of the quarantined tests that the change touches. They do not enter the gate.
  std::vector<FixCheck> fix_checks;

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
  /// Oldest first. The history has followed them.
  std::vector<Rename> renames;
  Experiments experiments;
};

}  // namespace flaky
