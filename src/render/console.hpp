#pragma once

#include <string>

#include "model/findings.hpp"
#include "model/verdict.hpp"
#include "render/ink.hpp"
#include "support/log.hpp"

/// What is printed for a terminal or a log.
namespace flaky::render {

struct ConsoleSettings {
  /// The verdicts rest on flips alone, so there is no evidence to show.
  bool flips_only = false;
  /// Never truncate a list.
  bool all_tests = false;
  /// The report is filtered by owner or period, so show the totals.
  bool narrowed = false;
};

/// `scan --format text`. If runs carry no commits or variants, it matches the Python tool's output.
std::string console(Repositories repositories, ConsoleSettings settings, Ink ink);

/// The current run's failures and the gate: the last part of `console`'s output.
std::string console_triage(const Triage& triage, Ink ink);

/// Workflow commands, one per line, that annotate the current run's failures and then the costliest
/// unquarantined flaky tests. `written` counts the annotations that the log already used.
std::string annotations(const Findings& findings, log::CommandCounts written);

std::string explanation_text(const Explanation& explanation, const Findings& findings, Ink ink);
std::string explanation_json(const Explanation& explanation, const Findings& findings);

}  // namespace flaky::render
