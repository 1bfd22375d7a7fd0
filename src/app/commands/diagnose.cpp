#include "app/commands/diagnose.hpp"

#include <fmt/format.h>

#include <ostream>

#include "app/assess.hpp"
#include "app/common_options.hpp"
#include "app/diagnosis/settings.hpp"
#include "app/diagnosis/verify.hpp"
#include "app/experiments/results.hpp"
#include "app/mining/issue_links.hpp"
#include "app/model_options.hpp"
#include "app/option_keys.hpp"
#include "app/read_history.hpp"
#include "diagnose/findings.hpp"
#include "history/experiment_notes.hpp"
#include "quarantine/list.hpp"
#include "render/diagnoses.hpp"
#include "source/local_tree.hpp"
#include "support/text.hpp"

namespace flaky::app::diagnosing {
namespace {

OptionList own_options() {
  return {
      {opt::kTest, "TEXT", "", "Only the tests whose id holds this text."},
      {opt::kLlmNoFixes, "", "false", "Ask the model for causes only."},
      {opt::kVerify, "COMMAND", "",
       "Run each test in a scratch copy, before and after the model's fix. The command gets "
       "$FLAKY_TEST_ID, $FLAKY_TEST_NAME and $FLAKY_TEST_FILE."},
      {opt::kVerifyRuns, "N", "20", "How often to run it each way."},
      {opt::kVerifyTimeout, "SECONDS", "300", "A run that takes longer has failed."},
  };
}

void keep_tests_holding(const std::string& text, Findings& findings) {
  std::erase_if(findings.judgement.verdicts, [&](const Verdict& verdict) {
    return !contains(findings.history.tests[verdict.test].id, text);
  });
  if (findings.judgement.verdicts.empty()) {
    throw Error{fmt::format("No flaky test's id holds '{}'; leave out --test to see them all.",
                            clean_line(text))};
  }
}

Verification verify(const VerifySettings& settings, const Test& test, const std::string& file,
                    const std::vector<source::FileEdit>& fix) {
  Verification result{settings.runs, count_failing_runs(settings, test, file, {})};
  if (!fix.empty()) result.failed_after = count_failing_runs(settings, test, file, fix);
  return result;
}

ExitCode run(const Options& options, const Context& context) {
  const VerifySettings verifying{.command = options[opt::kVerify],
                                 .repository = options[opt::kRepoRoot],
                                 .runs = options[opt::kVerifyRuns],
                                 .timeout_seconds = options[opt::kVerifyTimeout],
                                 .environment = context.environment};
  const auto rules = read_cause_rules(options);
  const auto model = open_model(options, context);
  source::LocalTree tree{options[opt::kRepoRoot]};
  const judge::Policy policy = read_policy(options);
  reports::Reading past = read_history(options.operands, options);
  Findings findings = assess({.past = std::move(past.history),
                              .policy = policy,
                              .tree = &tree,
                              .tests_root = options[opt::kTestsRoot],
                              .quarantine_list = tree.read(std::string{quarantine::kListPath}),
                              .warnings = std::move(past.warnings),
                              .own_experiments = history::read_experiments(
                                  read_own_experiments(kResultsFolder, read_limits(options)), true),
                              .cause_rules = rules.get()});
  ShellIssueLinks tracker{options, context, tree, findings};
  log_warnings(findings.warnings);
  if (options.given(opt::kTest)) keep_tests_holding(options[opt::kTest], findings);

  std::map<TestIndex, diagnose::ModelAdvice> advice;
  if (model) {
    advice =
        diagnose::add_model_advice(findings, *model,
                                   {.tree = &tree,
                                    .tests_root = options[opt::kTestsRoot],
                                    .rules = rules.get(),
                                    .fixes = !options[opt::kLlmNoFixes],
                                    .earlier_fix = [&](TestIndex test) {
                                      return tracker.links ? tracker.links->earlier_fix(test) : "";
                                    }});
    for (std::string& problem : model->finish())
      findings.warnings.push_back({"", std::move(problem)});
    if (model->only_showing()) return ExitCode::ok;
  }
  DiagnosisDetails details;
  for (const Verdict& verdict : findings.judgement.verdicts) {
    if (verdict.status != Status::flaky) continue;
    details[verdict.test].opinion = advice[verdict.test].opinion;
    if (verifying.command.empty()) continue;
    details[verdict.test].verification =
        verify(verifying, findings.history.tests[verdict.test], findings.notes[verdict.test].file,
               advice[verdict.test].fix);
  }
  context.out << (options[opt::kFormat] == Format::json
                      ? render::diagnoses_json(findings, details)
                      : render::diagnoses_text(findings, details, {context.colour}));
  return ExitCode::ok;
}

}  // namespace
}  // namespace flaky::app::diagnosing

namespace flaky::app {

Command diagnose_command() {
  return {.name = "diagnose",
          .operands = "INPUT...",
          .summary = "say why each flaky test flakes, and how to fix it",
          .min_operands = 1,
          .options = concat({format_option(), repository_options(), diagnosing::own_options(),
                             cause_rule_options(), ShellIssueLinks::options(),
                             model_command_options(), policy_options(), limit_options()}),
          .run = diagnosing::run};
}

}  // namespace flaky::app
