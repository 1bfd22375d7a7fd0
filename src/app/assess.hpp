#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "app/options.hpp"
#include "execute/pasted_commands.hpp"
#include "judge/policy.hpp"
#include "judge/run_facts.hpp"
#include "model/findings.hpp"
#include "quarantine/list.hpp"
#include "source/changed_lines.hpp"
#include "source/source_tree.hpp"

namespace flaky::diagnose {
class Rulebook;
}

namespace flaky::app {

/// `--fail-on` and `--test-outcome`.
OptionList gate_options();

struct Assessment {
  /// May hold the current run already.
  History past;
  /// Some of it could not be read.
  bool history_partial = false;
  std::optional<judge::CurrentRun> current;
  source::ChangedFiles changes;
  judge::Policy policy;
  judge::FailOn fail_on = judge::FailOn::never;
  /// The checkout, for tests' lines and owners; may be null.
  source::SourceTree* tree = nullptr;
  std::string tests_root = "tests";
  /// The text of the base branch's quarantine list, if it has one.
  std::optional<std::string> quarantine_list;
  /// It is the working tree's, and the change edits it.
  bool list_is_the_changes = false;
  std::vector<Warning> warnings;
  /// Those of this machine, which prevail over the history's.
  Experiments own_experiments;
  /// How many of the costliest tests get a cause, besides those that fail in the current run.
  std::size_t most_diagnosed = std::numeric_limits<std::size_t>::max();
  /// Null for the built-in rules.
  const diagnose::Rulebook* cause_rules = nullptr;
  execute::PastedCommands commands;
  /// Healthy tests need their owners too.
  bool notes_for_all = false;
};

/// A damaged list excuses nothing, and stops nothing.
quarantine::List list_or_warning(const std::optional<std::string>& text,
                                 std::vector<Warning>& warnings);

/// What a run keeps of its gate's answer, so that a run that stayed green is never counted as a
/// cost. Nothing where the gate met no failure.
NamedColumns gate_note(const Triage& triage);

/// Merges, judges, blames and decides the gate, and notes what the repository knows of each test.
Findings assess(Assessment assessment);

}  // namespace flaky::app
