#include "app/commands/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <ostream>

#include "app/common_options.hpp"
#include "app/identities.hpp"
#include "app/option_keys.hpp"
#include "app/read_history.hpp"
#include "history/run_links.hpp"
#include "judge/executions.hpp"
#include "judge/judge.hpp"
#include "quarantine/list.hpp"
#include "quarantine/renamed_entries.hpp"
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

/// An id that no test has any more stands for the test that last had it.
std::string present_id(const std::string& wanted, const History& history,
                       const history::Identities& identities) {
  if (const auto alias = identities.aliases.find(wanted); alias != identities.aliases.end())
    return alias->second;
  const auto renamed = std::find_if(identities.renames.rbegin(), identities.renames.rend(),
                                    [&](const Rename& one) { return one.from == wanted; });
  return renamed == identities.renames.rend() || history.find_test(wanted) ? wanted : renamed->now;
}

ExitCode run_explain(const Options& options, const Context& context) {
  judge::Policy policy = read_policy(options);
  reports::Reading reading = read_history(std::span{options.operands}.subspan(1), options);
  log_warnings(reading.warnings);
  source::LocalTree tree{options[opt::kRepoRoot]};
  const quarantine::List list = quarantine::read_list(tree);
  Findings findings{.history = std::move(reading.history), .warnings = std::move(reading.warnings)};
  note_renames_in_clone(findings.history, nullptr, policy, options[opt::kRepoRoot],
                        options[opt::kTestsRoot], context.environment);
  const history::Identities identities = history::settle_identities(
      findings.history, nullptr,
      {.default_branch = default_branch_of(findings.history, policy),
       .is_preferred = [&](std::string_view id) { return list.find(id) != nullptr; }});
  findings.renames = identities.renames;
  policy.released = quarantine::follow_renames(list, findings).list.release_dates();
  judge::count_executions(findings.history);
  history::link_earlier_attempts(findings.history);

  const TestIndex test = pick_test(
      findings.history, present_id(options.operands.front(), findings.history, identities));
  judge::JudgedTest judged = judge::judge_test(findings.history, policy, test);
  findings.window_days = policy.window_days;
  Explanation explanation{std::move(judged.verdict)};
  std::ranges::copy_if(
      findings.renames, std::back_inserter(explanation.renames),
      [&](const Rename& one) { return one.now == findings.history.tests[test].id; });
  for (const Execution& execution : findings.history.executions_of(test))
    explanation.steps.push_back({execution, judged.findings[execution.run]});
  context.out << (options[opt::kFormat] == Format::json
                      ? render::explanation_json(explanation, findings)
                      : render::explanation_text(explanation, findings, {context.colour}));
  return ExitCode::ok;
}

}  // namespace

Command explain_command() {
  return {
      .name = "explain",
      .operands = "TEST INPUT...",
      .summary = "one test's runs, and why it has its status",
      .min_operands = 2,
      .options = concat({policy_options(), format_option(), repository_options(), limit_options()}),
      .run = run_explain};
}

}  // namespace flaky::app
