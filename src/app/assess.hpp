#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "app/changed_lines.hpp"
#include "app/options.hpp"
#include "judge/gate.hpp"
#include "judge/policy.hpp"
#include "model/findings.hpp"
#include "source/source_tree.hpp"

namespace flaky::diagnose {
class Rulebook;
}

namespace flaky::app {

/// `--fail-on` and `--test-outcome`.
OptionList gate_options();
judge::FailOn read_fail_on(const Options& options);
judge::TestOutcome read_test_outcome(const Options& options);

/// The run to triage.
struct CurrentRun {
  /// One run for each variant; none where no report was found.
  History runs;
  /// Reports or artifacts of this run that could not be read.
  std::size_t unreadable = 0;
  /// False for a fork's run, which is triaged but enters no verdict.
  bool trusted = true;
  /// The step sees one shard of its variant, so the other shards' tests are not missing.
  bool one_shard = false;
  /// Where a pull request goes; empty for the default branch.
  std::string base_branch;
  ChangedFiles changes;
  /// The change's files were asked for in vain, so no flake can be excused.
  bool changes_unknown = false;
  judge::TestOutcome test_outcome = judge::TestOutcome::unknown;
};

struct Assessment {
  /// May hold the current run already.
  History past;
  bool history_unreadable = false;
  /// Some of it could not be read.
  bool history_partial = false;
  std::optional<CurrentRun> current;
  judge::Policy policy;
  judge::FailOn fail_on = judge::FailOn::never;
  /// The checkout, for tests' lines and owners; may be null.
  source::SourceTree* tree = nullptr;
  std::string tests_root = "tests";
  /// The text of the base branch's quarantine list, if it has one.
  std::optional<std::string> quarantine_list;
  std::vector<Warning> warnings;
  /// How many of the costliest tests get a cause, besides those that fail in the current run.
  std::size_t most_diagnosed = std::numeric_limits<std::size_t>::max();
  /// Null for the built-in rules.
  const diagnose::Rulebook* cause_rules = nullptr;
};

/// Merges, judges, blames and decides the gate, and notes what the repository knows of each test.
Findings assess(Assessment assessment);

}  // namespace flaky::app
