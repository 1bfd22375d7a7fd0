#include "app/commands/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ostream>

#include "app/common_options.hpp"
#include "app/option_keys.hpp"
#include "app/read_history.hpp"
#include "history/aliases.hpp"
#include "judge/executions.hpp"
#include "judge/judge.hpp"
#include "quarantine/list.hpp"
#include "render/explanation.hpp"
#include "source/local_tree.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {

/// By its id or, failing that, by its name or a part of its id that only one test has.
TestIndex pick_test(const History& history, const std::string& wanted) {
  if (const auto exact = history.find_test(wanted)) return *exact;
  std::vector<std::string> named;
  std::vector<std::string> partly;
  for (const Test& test : history.tests) {
    if (test.name() == wanted) named.push_back(test.id);
    if (contains(test.id, wanted)) partly.push_back(test.id);
  }
  std::vector<std::string>& matches = named.empty() ? partly : named;
  if (matches.size() == 1) return history.find_test(matches.front()).value();
  if (matches.empty())
    throw Error{fmt::format("No test matches '{}'. 'scan --all' lists the ids.", wanted)};
  const std::size_t count = matches.size();
  std::ranges::sort(matches);
  matches.resize(std::min<std::size_t>(count, 10));
  throw Error{fmt::format("{} tests match '{}'. Give one id, such as:\n  {}", count, wanted,
                          join(matches, "\n  "))};
}

ExitCode run_explain(const Options& options, const Context& context) {
  judge::Policy policy = read_policy(options);
  reports::Reading reading = read_history(std::span{options.operands}.subspan(1), options);
  log_warnings(reading.warnings);
  source::LocalTree tree{options[opt::kRepoRoot]};
  const quarantine::List list = quarantine::read_list(tree);
  policy.released = list.release_dates();
  const history::JoinedAliases aliases = history::join_aliases(
      std::array{&reading.history},
      [&](std::string_view id) { return list.find(std::string{id}) != nullptr; });
  judge::count_executions(reading.history);
  const Findings findings{.history = std::move(reading.history),
                          .warnings = std::move(reading.warnings)};

  const std::string& wanted = options.operands.front();
  const auto alias = aliases.renamed.find(wanted);
  const TestIndex test =
      pick_test(findings.history, alias != aliases.renamed.end() ? alias->second : wanted);
  judge::JudgedTest judged = judge::judge_test(findings.history, policy, test);
  Explanation explanation{std::move(judged.verdict)};
  for (const Execution& execution : findings.history.executions_of(test))
    explanation.steps.push_back({execution, judged.findings[execution.run]});
  context.out << (options[opt::kFormat] == Format::json
                      ? render::explanation_json(explanation, findings)
                      : render::explanation_text(explanation, findings, {context.colour}));
  return ExitCode::ok;
}

}  // namespace

Command explain_command() {
  return {.name = "explain",
          .operands = "TEST INPUT...",
          .summary = "one test's runs, and why it has its status",
          .min_operands = 2,
          .options = concat(
              {policy_options(), format_option(), {repository_options().front()}, limit_options()}),
          .run = run_explain};
}

}  // namespace flaky::app
