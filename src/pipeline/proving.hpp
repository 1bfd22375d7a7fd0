#pragma once

#include <optional>
#include <string>
#include <vector>

#include "execute/pasted_commands.hpp"
#include "execute/round.hpp"
#include "execute/session.hpp"
#include "judge/run_facts.hpp"
#include "pipeline/known_tests.hpp"
#include "proof/prover.hpp"
#include "source/changed_lines.hpp"
#include "support/filesystem.hpp"

namespace flaky::pipeline {

/// A test command for the pipeline to run.
struct TestRun {
  execute::SessionSettings session;
  proof::Settings proof;
  /// The metadata to record with the results.
  RunInfo info;
  std::string shard;
  /// Where its `run.json` and `junit.xml` go.
  fs::path run_folder;
  /// A prefix such as `cd api && ` for the commands that we print.
  std::string command_prefix;
  /// The weekly job also reproduces flakes, and tries the quarantined tests.
  bool is_weekly = false;
  /// The budget is this step's own input. The settings file's budget is meant for a change's run.
  bool has_own_budget = false;
};

/// What is known of the change's base before it has been run.
struct Baseline {
  /// The base's name in messages, such as "main".
  std::string name;
  execute::BaseStatus status;
  /// The gate excuses a failure that the base has too.
  bool is_excused = false;
};

struct ProvedRun {
  /// One run, with its tests' ids as reported; none where the command left no report.
  History run;
  judge::Reruns reruns;
  std::vector<Warning> warnings;
  std::vector<std::string> notices;
  std::vector<FixCheck> fix_checks;
};

/// Runs the user's command, then the re-runs and repeats that are needed.
class Proving {
 public:
  /// Runs the command for the first time. `tests` must outlive this object.
  explicit Proving(const TestRun& tests);

  [[nodiscard]] History first_run() const;
  /// Also writes the run's folder. Call it once.
  ProvedRun prove(const KnownTests& known, const judge::CurrentRun& current,
                  const std::optional<source::ChangedFiles>& changes, const Project& project,
                  const Baseline& baseline);

  [[nodiscard]] int signal() const { return session_.signal(); }
  [[nodiscard]] execute::PastedCommands commands() const;

 private:
  const TestRun& tests_;
  execute::Session session_;
  execute::Round first_;
};

}  // namespace flaky::pipeline
