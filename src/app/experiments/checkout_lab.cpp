#include "app/experiments/checkout_lab.hpp"

#include <algorithm>
#include <random>

#include "diagnose/code/unit.hpp"
#include "diagnose/findings.hpp"
#include "diagnose/weigh.hpp"
#include "execute/pasted_commands.hpp"
#include "execute/shell_words.hpp"
#include "experiment/recorded_clues.hpp"
#include "experiment/search.hpp"
#include "history/experiment_notes.hpp"
#include "source/statements.hpp"
#include "support/log.hpp"

namespace flaky::app {
namespace {

execute::Words verifying_words(const std::string& program, const execute::SessionSettings& settings,
                               const std::string& id, const Condition& condition) {
  execute::Words words{program, "verify", id, "--condition",
                       json::serialize(history::to_json(condition))};
  std::ranges::move(execute::arguments_for(settings), std::back_inserter(words));
  return words;
}

experiment::Equipment equipment_of(execute::Session& session, source::SourceTree& tree,
                                   const std::string& program) {
  execute::Driver& driver = session.driver();
  const auto trial = [&session, &tree](const execute::Request& request) {
    const auto started = std::chrono::steady_clock::now();
    execute::Round round = session.run(request);
    source::add_statements(round.recorded, tree);
    // The budget is for the user's clock, which also runs while we read reports.
    round.end.took = std::chrono::steady_clock::now() - started;
    return round;
  };
  return {
      .trial = trial,
      .plain_command =
          [&driver](const execute::Request& request) { return driver.plain_command(request); },
      .traits = driver.can_select() ? driver.traits() : execute::RunnerTraits{},
      .can_select = driver.can_select(),
      .command = session.settings().command,
      .own_command =
          [&session, program](const std::string& id, const Condition& condition) {
            return execute::shell_line(verifying_words(program, session.settings(), id, condition));
          },
      .say = [](const std::string& text) { log::info(text); }};
}

}  // namespace

CheckoutLab::CheckoutLab(execute::Session& session, execute::Round first, Seconds budget,
                         source::SourceTree& tree, const std::string& tests_root,
                         const std::string& program)
    : lab{std::move(first), equipment_of(session, tree, program), budget, std::random_device{}()},
      tree_{tree},
      places_{&tree, tests_root} {
  for (const Test& test : lab.first().recorded.tests) first_tests_.emplace(test.id, &test);
}

Test CheckoutLab::test_of(const std::string& id) const {
  const auto found = first_tests_.find(id);
  return found != first_tests_.end() ? *found->second : Test{.id = id};
}

std::string CheckoutLab::source_of(const execute::TestResult& test) {
  const auto definition = places_.definition_of(test_of(test.id));
  const source::SyntaxTree* file =
      definition ? places_.locator()->syntax(definition->path) : nullptr;
  return file != nullptr ? std::string{definition->span.of(file->text())} : "";
}

void CheckoutLab::place(Reproduction& reproduction) {
  for (auto* tests : {&reproduction.polluters, &reproduction.needs}) {
    for (PlacedTest& test : *tests) {
      source::Place place = places_.find(test_of(test.id));
      test.file = std::move(place.file);
      test.line = place.line;
    }
  }
}

std::string CheckoutLab::advice_for(const Reproduction& reproduction) {
  const auto definition = places_.definition_of(test_of(reproduction.test));
  return diagnose::advice_for(reproduction,
                              definition ? diagnose::rule_language(definition->language) : "",
                              diagnose::Rulebook::built_in());
}

SearchResult CheckoutLab::reproduce(const execute::TestResult& test, const Findings& findings,
                                    const judge::Records& records,
                                    const std::vector<std::string>& known_errors) {
  experiment::Clues clues;
  if (const auto known = findings.history.find_test(test.id)) {
    clues = experiment::recorded_clues(records, *known);
    const auto notes = findings.notes.find(*known);
    if (notes != findings.notes.end() && notes->second.diagnosis)
      clues.cause = notes->second.diagnosis->cause;
  }
  if (!clues.is_recorded_error && !known_errors.empty() &&
      std::ranges::count(known_errors, "") == 0) {
    clues.is_recorded_error = [&](const execute::Round& round, const execute::TestResult& own) {
      return std::ranges::count(known_errors, lab.observe(round, own).signature) > 0;
    };
  }
  add_clues_from_code(test, clues);
  clues.source_of = [this](const execute::TestResult& other) { return source_of(other); };
  SearchResult result = experiment::reproduce(lab, test, clues);
  place(result.best);
  if (result.best.confirmed) result.best.command.insert(0, command_prefix);
  return result;
}

void CheckoutLab::add_clues_from_code(const execute::TestResult& test, experiment::Clues& clues) {
  diagnose::Codebase codebase{tree_, *places_.locator()};
  diagnose::Case known{.test = test.id,
                       .code = diagnose::context_of(test_of(test.id), {}, codebase)};
  for (const diagnose::ContextPart& part : known.code) {
    if (part.file == known.code[0].file)
      clues.reached_code.append(part.unit->node.text()).append("\n");
  }
  if (known.code.empty() || !clues.cause.empty()) return;
  known.language = diagnose::rule_language(known.code[0].file->syntax.language());
  clues.cause = weigh(known, diagnose::Rulebook::built_in()).conclusion().cause;
}

}  // namespace flaky::app
