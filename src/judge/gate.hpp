#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/findings.hpp"

/// The only place that passes or fails a build.
namespace flaky::judge {

enum class FailOn : std::uint8_t { never, new_failures, unquarantined };

/// The test step's own outcome.
enum class TestOutcome : std::uint8_t { unknown, success, failure, cancelled, skipped };

/// What the command line or the Action found, or could not find, while reading a run and its
/// history.
struct Observations {
  TestOutcome test_outcome = TestOutcome::unknown;
  /// How many reports or artifacts of this run could not be read.
  std::size_t unreadable_reports = 0;
  /// Reports that the user named exactly, and that do not exist.
  std::vector<std::string> missing_reports;
  /// Test files that the change adds, from which the reports have no result.
  std::vector<std::string> unreported_files;
  /// The job left no report, and those that were found may be another job's or attempt's.
  bool reports_may_be_anothers = false;
  /// The reports are one shard's, so the other shards' tests are not missing.
  bool one_shard = false;
  bool history_unread = false;
  /// The list of changed files was needed, but could not be fetched.
  bool changes_unknown = false;
  bool quarantine_list_unread = false;
  /// The base branch's settings could not be used exactly as they are, so no failure may be
  /// excused.
  bool settings_unusable = false;
};

/// What `run` saw of the command itself.
struct RunnerFacts {
  std::optional<objection::RoundFault> fault;
  std::optional<objection::TooManyFailures> too_many;
  /// In some round, the command was seen to run all its tests and checks.
  bool ran_to_the_end = false;
  /// The command exited with 0 although a test failed.
  bool ignores_failures = false;
};

/// The run in one variant.
struct VariantFacts {
  std::string variant;
  bool damaged = false;
  std::size_t tests_run = 0;
  bool stale = false;
  std::optional<objection::MissingTests> missing;
  /// The reports should cover every shard, but one of the usual shards left none.
  bool lacks_a_shard = false;
};

struct RunFacts {
  Observations observed;
  /// Empty if no report was found.
  std::vector<VariantFacts> variants;
  /// Usual variants that left no report. Set only if the reports should cover every variant.
  std::vector<std::string> missing_variants;
  std::vector<JudgedFailure> failures;
  /// The run is of a pull request or a merge group. Only those may be excused by a broken base.
  bool proposed = false;
  /// Empty if we did not run the tests ourselves.
  std::optional<RunnerFacts> runner;
};

/// What a quarantine entry excuses. With no variants listed, it covers all. With no signatures
/// listed, it covers the errors that the test has flaked with or, if there are none, has failed
/// with.
struct Excuse {
  std::vector<std::string> variants;
  std::vector<std::string> signatures;
};

struct GateRules {
  FailOn fail_on = FailOn::never;
  /// By test id.
  std::map<std::string, Excuse, std::less<>> quarantined;
};

/// Objects to every doubt and to every failure that has no excuse. It also excuses nothing if an
/// input that excuses depend on, such as the history, could not be read.
GateResult decide_gate(const RunFacts& facts, const GateRules& rules);

/// Every output about a run is made from this result. With `FailOn::never` it has no gate.
Triage triage_of(RunFacts facts, const GateRules& rules);

}  // namespace flaky::judge
