#pragma once

#include <string>

#include "judge/gate.hpp"
#include "judge/run_facts.hpp"
#include "model/verdict.hpp"
#include "pipeline/known_tests.hpp"
#include "source/changed_lines.hpp"

namespace flaky::pipeline {

struct RunToJudge {
  judge::CurrentRun current;
  source::ChangedFiles changes;
  judge::FailOn fail_on = judge::FailOn::never;
  /// The quarantine list may excuse its failures.
  bool list_counts = true;
};

/// Judges every test and, if there is one, the current run, and notes what the repository knows of
/// each test.
Findings assess(KnownTests known, const Project& project, const RunToJudge* subject = nullptr);

/// The gate's result as a column to store with the run. Empty if the gate saw no failure.
NamedColumns gate_note(const Triage& triage);

/// Returns one test's verdict and the finding for each of its runs. `wanted` is an id, a name or
/// part of an id. Throws an `Error` unless exactly one test matches.
std::pair<Explanation, Findings> explain(KnownTests known, const Project& project,
                                         const std::string& wanted);

}  // namespace flaky::pipeline
