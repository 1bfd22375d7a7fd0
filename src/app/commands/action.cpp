#include "app/commands/action.hpp"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <ostream>

#include "app/action/advising.hpp"
#include "app/action/digesting.hpp"
#include "app/action/inputs.hpp"
#include "app/action/judging.hpp"
#include "app/action/publishing.hpp"
#include "app/action/report_file.hpp"
#include "app/mining/issue_links.hpp"
#include "app/option_keys.hpp"
#include "app/settings/keys.hpp"
#include "render/objections.hpp"
#include "support/json.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {

void add_step_advice(const Step& step, Verdicts& verdicts) {
  Findings& findings = verdicts.findings;
  std::ranges::copy(step.inputs.settings.notices, std::back_inserter(findings.notices));
  const std::filesystem::path link = step.event.workspace / "bazel-testlogs";
  std::error_code absent;
  if (verdicts.has_reports || !std::filesystem::is_symlink(link, absent)) return;
  findings.warnings.push_back(
      {link.filename().string(),
       "This link leads out of the workspace. To read Bazel's reports, set `reports: "
       "bazel-testlogs/**/test.xml` in the run action; a container action cannot follow it."});
}

ExitCode run_workflow_step(const Context& context) {
  if (!context.environment.get("GITHUB_EVENT_NAME").empty()) log::use_workflow_commands();
  Step step{context};
  Verdicts verdicts = judge_step(step);
  const Findings& findings = verdicts.findings;
  add_step_advice(step, verdicts);
  std::optional<IssueLinks> links;
  if (step.inputs[opt::kLinkIssues]) {
    links.emplace(step.client(), step.inputs, step.checkout, verdicts.findings);
    if (links->failed()) step.quarantining.issues = false;
  }

  advise_step(step, verdicts.findings,
              [&](TestIndex test) { return links ? links->earlier_fix(test) : ""; });
  ReportFile report{step.files, verdicts};
  const bool done = publish_quarantine(step, verdicts);
  publish_page(step, verdicts.findings);
  publish_comment(step, verdicts);
  publish_digest(step, verdicts);
  const bool gate_failed = findings.current && findings.current->gate_fails();
  if (gate_failed)
    log::error("The gate failed. " +
               join(render::sentences(findings.current->gate->objections), " "));
  report.finish();
  publish_to_runner(step, verdicts);
  log::info(count_of(step.client().requests(), "request") + " went to GitHub's API.");

  if (verdicts.signal != 0) return interrupted_by(verdicts.signal);
  if (gate_failed) return ExitCode::gate_failed;
  return done ? ExitCode::ok : ExitCode::failed;
}

ExitCode list_inputs(const OptionList& known, const Context& context) {
  json::array inputs;
  for (const Option& input : known) {
    inputs.push_back(json::object{{"name", input.name},
                                  {"default", input.fallback},
                                  {"description", input.help},
                                  {"choices", json::value_from(input.choices)},
                                  {"repeatable", input.repeatable},
                                  {"setting", find_setting(input.name) != nullptr}});
  }
  context.out << pretty_json(inputs);
  return ExitCode::ok;
}

ExitCode list_settings(const Context& context) {
  json::array settings;
  for (const Setting& setting : all_settings()) settings.emplace_back(setting.option.name);
  context.out << pretty_json(settings);
  return ExitCode::ok;
}

}  // namespace

Command action_command() {
  return {
      .name = "action",
      .summary = "run as a step of a GitHub workflow, with the inputs of action.yml",
      .max_operands = 0,
      .options = {{opt::kListInputs, "", "false", "Print the inputs as JSON, and do nothing else."},
                  {opt::kListRunInputs, "", "false", "The same for the action that runs tests."},
                  {opt::kListSettings, "", "false", "The same for the settings file's keys."}},
      .run = [](const Options& options, const Context& context) {
        if (options[opt::kListInputs]) return list_inputs(action_inputs(), context);
        if (options[opt::kListRunInputs]) return list_inputs(run_action_inputs(), context);
        if (options[opt::kListSettings]) return list_settings(context);
        return run_workflow_step(context);
      }};
}

}  // namespace flaky::app
