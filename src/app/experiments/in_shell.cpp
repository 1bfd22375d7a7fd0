#include "app/experiments/in_shell.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <random>

#include "app/common_options.hpp"
#include "app/experiments/results.hpp"
#include "app/identities.hpp"
#include "app/option_keys.hpp"
#include "app/proving.hpp"
#include "app/read_history.hpp"
#include "app/settings/from_shell.hpp"
#include "collect/history_file.hpp"
#include "history/merge.hpp"
#include "render/objections.hpp"
#include "source/statements.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {
namespace shell_experiments {

execute::SessionSettings session_settings(const Options& options, const Context& context) {
  execute::SessionSettings settings = read_session_settings(options, context, options.command, ".");
  settings.checkout = open_checkout(options[opt::kRepoRoot]);
  settings.labels = {options[opt::kVariant]};
  settings.output = Program::Output::standard_error;
  return settings;
}

/// By its name where a shell would find it so.
std::string own_name(const Environment& environment) {
  const std::filesystem::path own = own_program();
  const std::string path = environment.get("PATH");
  std::error_code absent;
  const bool is_on_path = std::ranges::any_of(split(path, ':'), [&](std::string_view folder) {
    return std::filesystem::exists(std::filesystem::path{folder} / "flaky-detector", absent);
  });
  return is_on_path || own.empty() ? "flaky-detector" : own.string();
}

/// Runners join the same parts in many ways: `a/b.py::C::d`, `a.b.C::d`, `a.b.C#d`, `^d$`.
std::string with_one_separator(std::string name) {
  static const RE2 separator{R"(^(\./|\^)|\$$|(\.py)?::| [>›] |[#/. ])"};
  RE2::GlobalReplace(&name, separator, "\n");
  return "\n" + std::string{trim(name)};
}

}  // namespace shell_experiments
}  // namespace

OptionList experiment_options(std::string_view budget_help) {
  return concat(
      {{{.name = opt::kHistory, .value = "INPUT", .help = "Earlier runs.", .repeatable = true},
        {opt::kBudget, "TIME", "",
         fmt::format("The most time to spend beyond the first run, as in 40s or 5m. {}",
                     budget_help)},
        {opt::kBase, "REF", "", "As for run; it tells whose settings to trust."}},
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
      context_{context},
      results_{make_results_folder(options)},
      past_{read_earlier_runs(options)},
      list_{list_or_warning(tree.read(std::string{quarantine::kListPath}), past_.warnings)},
      session_{shell_experiments::session_settings(options, context)} {
  log_warnings(past_.warnings);
  const std::optional<Seconds> budget =
      options.given(opt::kBudget) ? std::optional{options[opt::kBudget]} : std::nullopt;
  const source::Git git{options[opt::kRepoRoot], context.environment};
  source::Locator locator{tree, options[opt::kTestsRoot]};
  execute::LocalChange local =
      execute::read_local_change(git, locator, read_change_hints(options, context, git));
  run_ = std::move(local.change.run);
  run_.variant = options[opt::kVariant];
  default_branch_ = std::move(local.default_branch);

  execute::Round first = session_.run({.is_experiment = true});
  const auto has_run = [](const execute::TestResult& test) {
    return test.outcome != Outcome::skipped;
  };
  if (first.fault && (first.fault->kind == objection::RoundFault::Kind::build_error ||
                      std::ranges::none_of(first.results, has_run))) {
    throw Error{render::describe(Objection{*first.fault}) +
                " The command must run its tests first."};
  }
  if (first.fault && first.unreached.empty())
    log::warn(render::describe(Objection{*first.fault}) +
              " Tests that it kept from running are left out.");
  source::add_statements(first.recorded, tree);
  const Seconds time = budget.value_or(std::max(least_budget, first_rounds * first.end.took));
  checkout_.emplace(session_, std::move(first), time, tree, options[opt::kTestsRoot],
                    shell_experiments::own_name(context.environment));
}

const execute::TestResult& ShellExperiment::pick_test(const std::string& wanted) const {
  using execute::TestResult;
  using shell_experiments::with_one_separator;
  const std::string parts = with_one_separator(wanted);
  const std::vector<std::function<bool(const TestResult&)>> ways{
      [&](const TestResult& test) { return test.id == wanted; },
      [&](const TestResult& test) {
        return test.selector == wanted || test.selector == "./" + wanted;
      },
      [&](const TestResult& test) { return test.name.name == wanted; },
      [&](const TestResult& test) {
        return with_one_separator(test.id).ends_with(parts) ||
               with_one_separator(test.name.file + "::" + test.name.name).ends_with(parts);
      },
      [&](const TestResult& test) { return contains(test.id, wanted); }};
  for (const auto& matches : ways) {
    std::map<std::string, const TestResult*> found;
    for (const auto* tests : {&checkout_->lab.first().results, &checkout_->lab.first().unreached}) {
      for (const TestResult& test : *tests) {
        if (matches(test)) found.emplace(test.id, &test);
      }
    }
    if (found.size() == 1) return *found.begin()->second;
    if (found.empty()) continue;
    std::vector<std::string> some;
    for (auto one = found.begin(); one != found.end() && some.size() < 10; ++one)
      some.push_back(one->first);
    throw Error{fmt::format("{} tests match '{}'. Give one id, such as:\n  {}", found.size(),
                            wanted, join(some, "\n  "))};
  }
  throw Error{
      fmt::format("The command ran no test that matches '{}'. Check the name, and that the "
                  "command includes that test.",
                  wanted)};
}

Findings ShellExperiment::assess_with(History more, Experiments own) {
  judge::Policy policy = read_policy(options_);
  if (policy.default_branch.empty()) policy.default_branch = default_branch_;
  return assess({.past = history::merge({past_.history, std::move(more)}),
                 .policy = policy,
                 .tree = &tree,
                 .tests_root = options_[opt::kTestsRoot],
                 .quarantine_list = tree.read(std::string{quarantine::kListPath}),
                 .own_experiments = std::move(own),
                 .commands = {execute::arguments_for(session_.settings())}});
}

RunInfo ShellExperiment::run_for(std::string_view name) const {
  RunInfo run = run_;
  run.id += fmt::format("-{}-{:04x}", name, std::random_device{}() % 0x10000);
  return run;
}

void ShellExperiment::add_to_results(History run) const {
  constexpr Days kKept{90};
  collect::add_to_history_file(results_ / kExperimentsFile, {std::move(run)}, read_limits(options_),
                               kKept, context_.now);
}

ExitCode ShellExperiment::exit_with(ExitCode status) const {
  return session_.signal() != 0 ? interrupted_by(session_.signal()) : status;
}

}  // namespace flaky::app
