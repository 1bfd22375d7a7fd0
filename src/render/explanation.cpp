#include <fmt/format.h>

#include <array>
#include <map>

#include "render/console.hpp"
#include "render/experiments.hpp"
#include "render/json.hpp"
#include "render/phrases.hpp"
#include "support/timestamps.hpp"

namespace flaky::render {
namespace {

constexpr std::size_t kExplanationRunsPerLine = 40;

struct FindingWords {
  const char* name;
  const char* phrase;
};

FindingWords words_for(FailureFinding finding) {
  constexpr std::array kWords{
      FindingWords{"unexplained", "not explained, but no evidence of a flake by itself"},
      FindingWords{"in-experiments", "a flake: it both passed and failed in experiments"},
      FindingWords{"passed-on-retry", "a flake: it passed on a retry"},
      FindingWords{"same-commit", "a flake: the same commit also passed"},
      FindingWords{"recurring-failure", "a flake: the error comes back on unrelated changes"},
      FindingWords{"like-its-flakes", "a flake: the error is one that it is known to flake with"},
      FindingWords{"flip-window", "a flake: it flips, and nothing explains why"},
      FindingWords{"pull-request-change", "came with the change's own commits"},
      FindingWords{"default-branch-broken", "the default branch was broken"},
      FindingWords{"mass-failure", "one error took down much of the run"},
      FindingWords{"failing-streak", "part of the streak that makes it broken"}};
  return kWords.at(static_cast<std::size_t>(finding));
}

std::string run_sentence(const RunInfo& run) {
  std::vector<std::string> parts{
      "run " + run_label(run),
      run.time_source == TimeSource::name_order ? "" : format_timestamp(run.started_at),
      run.variant,
      run.pull_request ? fmt::format("pull request {}", *run.pull_request) : run.branch,
      truncate(run.commit, run.commit.size() < 40 ? 40 : 10)};
  return join_present(parts, ", ");
}

char letter_of(const Execution& execution) {
  if (execution.outcome == Outcome::skipped) return '-';
  if (execution.outcome == Outcome::failed) return 'F';
  return execution.incident != nullptr ? 'R' : 'P';
}

std::string verdict_lines(const Verdict& verdict, const Findings& findings) {
  std::string out;
  const auto line = [&](std::string_view label, const std::string& text) {
    if (!text.empty()) out += fmt::format("  {:<12}{}\n", label, Ink::plain(text));
  };
  const TestNotes& notes = findings.notes.at(verdict.test);
  if (notes.reproduction && notes.reproduction->confirmed) {
    line("reproduced",
         condition_of(*notes.reproduction) + ". " + describe_counts(*notes.reproduction));
    line("left", describe(notes.reproduction->state));
    line("command", notes.reproduction->command);
  }
  for (const Reason& reason : verdict.reasons)
    line(&reason == verdict.reasons.data() ? "history" : "", describe(reason));
  if (verdict.rate.failures > 0)
    line(verdict.flaked_in.empty() ? "fails in" : "flakes in", describe(verdict.rate));
  line("variants", describe_variants(verdict));
  line("cost", describe(verdict.cost, period_of(findings)));
  if (verdict.first_sighting && verdict.last_sighting) {
    line("first seen", run_sentence(findings.history.runs[*verdict.first_sighting].info));
    line("last seen", run_sentence(findings.history.runs[*verdict.last_sighting].info));
  }
  for (const SignatureCount& error : verdict.signatures) {
    line("error",
         fmt::format(
             "{} ({})",
             truncate(error_label(findings.history.message_of(verdict.test, error.signature)), 200),
             count_of(error.count, "flake")));
  }
  return out;
}

std::string rename_lines(const std::vector<Rename>& renames) {
  std::string out = renames.empty() ? "" : "\nEarlier ids, whose runs count as its own:\n";
  for (const Rename& rename : renames) {
    const RunInfo run{
        .id = rename.run,
        .commit = rename.commit,
        .started_at = rename.at,
        .time_source = rename.at == Timestamp{} ? TimeSource::name_order : TimeSource::report};
    out += fmt::format("  - {}\n      {} in {}, as the {}\n", Ink::plain(rename.from),
                       rename.from == rename.to ? "moved to another package" : "renamed",
                       Ink::plain(run_sentence(run)),
                       rename.ground == RenameGround::source ? "source shows" : "reports show");
  }
  return out;
}

std::string status_of(const Explanation& explanation, const TestNotes& notes) {
  if (notes.fix) return describe(*notes.fix);
  const bool is_healthy = explanation.verdict.status == Status::healthy;
  if (is_healthy && notes.reproduction && notes.reproduction->confirmed)
    return "known to fail only in experiments";
  if (is_healthy && !explanation.steps.empty() &&
      explanation.steps.back().execution.outcome == Outcome::failed)
    return "not known to be flaky, and failed its last run";
  return std::string{name_of(explanation.verdict.status)};
}

std::string outcome_lines(const Explanation& explanation, const History& history, Ink ink) {
  if (explanation.steps.empty()) return {};
  std::map<std::string_view, std::string> by_variant;
  for (const Explanation::Step& step : explanation.steps)
    by_variant[history.runs[step.execution.run].info.variant] += letter_of(step.execution);
  std::string out =
      "\nOutcomes, oldest first (P passed, F failed, R passed on a retry, - skipped):\n";
  for (const auto& [variant, letters] : by_variant) {
    if (!variant.empty()) out += "  " + Ink::plain(variant) + "\n";
    for (std::size_t start = 0; start < letters.size(); start += kExplanationRunsPerLine) {
      out += "    " +
             replace_all(spaced_pattern(letters.substr(start, kExplanationRunsPerLine)), "F",
                         ink.red("F")) +
             "\n";
    }
  }
  return out;
}

}  // namespace

std::string explanation_text(const Explanation& explanation, const Findings& findings, Ink ink) {
  const History& history = findings.history;
  std::string failures;
  for (const Explanation::Step& step : explanation.steps) {
    if (step.execution.incident == nullptr) continue;
    const RunInfo& run = history.runs[step.execution.run].info;
    failures +=
        fmt::format("  - {}\n      {}\n      {}\n", Ink::plain(run_sentence(run)),
                    Ink::plain(error_label(history.signatures[step.execution.incident->signature])),
                    step.proof.empty() ? words_for(step.finding).phrase : Ink::plain(step.proof));
    if (!run.url.empty()) failures += "      " + ink.faint(Ink::plain(run.url)) + "\n";
  }
  return fmt::format(
      "{} is {}.\n\n{}{}{}{}{}", ink.bold(Ink::plain(history.tests[explanation.verdict.test].id)),
      ink.bold(status_of(explanation, findings.notes.at(explanation.verdict.test))),
      verdict_lines(explanation.verdict, findings), rename_lines(explanation.renames),
      outcome_lines(explanation, history, ink),
      failures.empty() ? "" : "\nFailures (# in an error stands for a number or the like):\n",
      failures);
}

std::string explanation_json(const Explanation& explanation, const Findings& findings) {
  json::array executions;
  for (const Explanation::Step& step : explanation.steps) {
    json::object execution{{"run", run_json(findings.history.runs[step.execution.run].info)},
                           {"outcome", name_of(step.execution.outcome)}};
    if (const Incident* incident = step.execution.incident) {
      execution["retries"] = incident->retries;
      execution["signature"] = findings.history.signatures[incident->signature];
      execution["finding"] = words_for(step.finding).name;
      if (!step.proof.empty()) execution["proof"] = clean_line(step.proof);
    }
    executions.push_back(std::move(execution));
  }
  json::object whole{{"schema", 1}};
  for (const auto& member : test_json(findings, explanation.verdict))
    whole[member.key()] = member.value();
  json::array& renames = whole["renames"].emplace_array();
  for (const Rename& rename : explanation.renames) {
    renames.push_back(
        json::object{{"from", rename.from},
                     {"to", rename.to},
                     {"run", rename.run},
                     {"commit", rename.commit},
                     {"time", format_timestamp(rename.at)},
                     {"found_in", rename.ground == RenameGround::source ? "source" : "reports"}});
  }
  whole["executions"] = std::move(executions);
  if (const auto& fix = findings.notes.at(explanation.verdict.test).fix)
    whole["fix"] = fix_check_json(*fix);
  whole["warnings"] = warnings_json(findings.warnings);
  return pretty_json(whole);
}

}  // namespace flaky::render
