#include "app/shell_experiment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "app/files.hpp"
#include "history/experiment_notes.hpp"
#include "history/merge.hpp"
#include "judge/records.hpp"
#include "pipeline/assess.hpp"
#include "pipeline/local_change.hpp"
#include "settings/from_shell.hpp"
#include "settings/judging_options.hpp"
#include "settings/option_keys.hpp"
#include "settings/running_options.hpp"
#include "support/error.hpp"
#include "support/filesystem.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {

execute::SessionSettings session_settings(const Options& options, const Context& context) {
  execute::SessionSettings settings = read_test_command(options, context);
  settings.output = Program::Output::standard_error;
  return settings;
}

/// How to start this program in a printed command: by name if it is on the PATH, else by path.
std::string own_name(const Environment& environment) {
  const fs::path own = own_program();
  const bool is_on_path = !find_program("flaky-detector", environment).empty();
  return is_on_path || own.empty() ? "flaky-detector" : own.string();
}

}  // namespace

OptionList experiment_options(std::string_view budget_help) {
  return concat(
      {{{.name = opt::kHistory, .value = "INPUT", .help = "Earlier runs.", .repeatable = true},
        {opt::kBudget, "TIME", "",
         fmt::format("The most time to spend beyond the first run, as in 40s or 5m. {}",
                     budget_help)},
        {opt::kBase, "REF", "",
         "The commit to read the settings file from; by default, as for run."}},
       runner_options(),
       {reports_option()},
       results_options(),
       format_option(),
       policy_options(),
       repository_options(),
       limit_options()});
}

ShellExperiment::ShellExperiment(const Options& options, const Context& context,
                                 Seconds least_budget, double first_rounds)
    : tree{options[opt::kRepoRoot]},
      options_{options},
      results_{open_results(options, context)},
      past_{read_earlier_runs(options)},
      list_text_{tree.read(std::string{quarantine::kListPath})},
      session_{std::in_place, session_settings(options, context)} {
  pipeline::KnownTests known{past_.history, list_text_, read_project(options, tree)};
  list_ = std::move(known.list);
  pipeline::log_warnings(past_.warnings);
  pipeline::log_warnings(known.warnings);
  const std::optional<Seconds> budget =
      options.given(opt::kBudget) ? std::optional{options[opt::kBudget]} : std::nullopt;
  pipeline::LocalChange change{options[opt::kRepoRoot], tree, options[opt::kTestsRoot],
                               context.environment};
  const pipeline::Position& position = change.locate(read_change_hints(options, context));
  run_ = position.run;
  run_.variant = options[opt::kVariant];
  default_branch_ = position.default_branch;
  const bool has_own_work =
      position.run.commit != position.head || position.base_commit != position.head;
  commit_before_ =
      has_own_work ? position.base_commit
                   : source::Git{options[opt::kRepoRoot], context.environment}.commit_of("HEAD^");
  execute::Round first = experiment::first_round(*session_, tree);
  const Seconds time = budget.value_or(std::max(least_budget, first_rounds * first.end.took));
  checkout_.emplace(*session_, std::move(first), time, tree, options[opt::kTestsRoot],
                    own_name(context.environment));
}

Findings ShellExperiment::assess_with(History more, Experiments own) {
  pipeline::Project project = read_project(options_, tree);
  if (project.policy.default_branch.empty()) project.policy.default_branch = default_branch_;
  project.own_experiments = std::move(own);
  project.commands = {execute::arguments_for(session_->settings())};
  return pipeline::assess({history::merge({past_.history, std::move(more)}), list_text_, project},
                          project);
}

SearchResult ShellExperiment::reproduce(const Findings& findings, experiment::SearchWishes wishes) {
  const execute::TestResult& named = checkout().pick_test(options_.operands.front());
  const execute::TestResult* test = lab().find(named.name);
  if (test == nullptr) throw Error{named.id + " is skipped. It must run to be reproduced."};
  const auto known = findings.experiments.reproductions.find(test->id);
  if (wishes.may_be_known && known != findings.experiments.reproductions.end() &&
      known->second.confirmed && !run_.commit.empty() && known->second.commit == run_.commit &&
      std::ranges::all_of(known->second.condition.after,
                          [&](const std::string& id) { return lab().find(id) != nullptr; })) {
    SearchResult result{known->second};
    result.best.state.clear();  // The stored state lacks the code that a patch needs.
    return result;
  }

  const judge::Policy policy = read_policy(options_);
  const judge::Records records{findings.history, policy};
  if (const quarantine::Entry* entry = entry_of(test->id)) wishes.known_errors = entry->signatures;
  SearchResult result = checkout().reproduce(*test, findings, records, wishes);
  const Reproduction& best = result.best;
  std::vector<History> flakes;
  if (best.confirmed && best.has_passed && !best.condition.is_stress())
    flakes.push_back(std::move(result.sample));
  History run = experiment::record(std::move(flakes), run_for("reproduce"));
  history::note_experiment(run.runs.front(), best);
  if (best.confirmed) results_.add_experiment(std::move(run));
  return result;
}

void ShellExperiment::put_the_checkout_back() {
  checkout_.reset();
  session_.reset();
}

RunInfo ShellExperiment::run_for(std::string_view name) const {
  RunInfo run = run_;
  run.id += fmt::format("-{}-{:04x}", name, std::random_device{}() % 0x10000);
  return run;
}

ExitCode ShellExperiment::exit_with(ExitCode status) const {
  return session_->signal() != 0 ? interrupted_by(session_->signal()) : status;
}

}  // namespace flaky::app
