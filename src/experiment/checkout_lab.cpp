#include "experiment/checkout_lab.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <functional>
#include <iterator>
#include <random>

#include "diagnose/code/codebase.hpp"
#include "diagnose/code/context.hpp"
#include "diagnose/code/unit.hpp"
#include "diagnose/findings.hpp"
#include "diagnose/rules.hpp"
#include "diagnose/weigh.hpp"
#include "execute/pasted_commands.hpp"
#include "experiment/left_state.hpp"
#include "experiment/patches/patches.hpp"
#include "history/experiment_notes.hpp"
#include "model/test.hpp"
#include "render/objections.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace flaky::experiment {
namespace {

execute::Words verifying_words(const std::string& program, const execute::SessionSettings& settings,
                               const std::string& id, const Condition& condition) {
  execute::Words words{program, "verify", id, "--condition",
                       json::serialize(history::to_json(condition))};
  std::ranges::move(execute::arguments_for(settings), std::back_inserter(words));
  return words;
}

Harness harness_of(execute::Session& session, source::SourceTree& tree,
                   const std::string& program) {
  execute::Driver& driver = session.driver();
  const auto trial = [&session, &tree](const execute::Request& request) {
    const auto started = std::chrono::steady_clock::now();
    Round round = session.run(request);
    source::add_statements(round.recorded, tree);
    // The budget is for the user's clock, which also runs while we read reports.
    round.end.took = std::chrono::steady_clock::now() - started;
    round.preparing = {};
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
      .use_other =
          [&session](workspace::Revision revision) { session.use_other(std::move(revision)); },
      // libfaketime has no effect on Go, the only runner with subtests, which asks the kernel for
      // the time.
      .can_shift_clock = kSystem.is_posix && !driver.traits().has_subtests &&
                         program_output({"faketime", "--version"}, session.settings().environment),
      .program = program,
      .say = [](const std::string& text) { log::info(text); }};
}

/// Runners join the same parts in many ways: `a/b.py::C::d`, `a.b.C::d`, `a.b.C#d`, `^d$`.
std::string with_one_separator(std::string name) {
  static const RE2 separator{R"(^(\./|\^)|\$$|(\.py)?::| [>›] |[#/. ])"};
  RE2::GlobalReplace(&name, separator, "\n");
  return "\n" + std::string{trim(name)};
}

}  // namespace

Round first_round(execute::Session& session, source::SourceTree& tree) {
  Round first = session.run({.is_experiment = true});
  const auto has_run = [](const TestResult& test) { return test.outcome != Outcome::skipped; };
  if (first.fault && (first.fault->kind == objection::RoundFault::Kind::build_error ||
                      std::ranges::none_of(first.results, has_run))) {
    throw Error{render::describe(Objection{*first.fault}) +
                " The command must run its tests first."};
  }
  if (first.fault && first.unreached.empty())
    log::warn(render::describe(Objection{*first.fault}) +
              " Tests that it kept from running are left out.");
  source::add_statements(first.recorded, tree);
  return first;
}

CheckoutLab::CheckoutLab(execute::Session& session, Round first, Seconds budget,
                         source::SourceTree& tree, const std::string& tests_root,
                         const std::string& program)
    : lab{std::move(first), harness_of(session, tree, program), budget, std::random_device{}()},
      root_{session.settings().root},
      git_{root_, session.settings().environment},
      tests_root_{tests_root},
      tree_{tree},
      places_{&tree, tests_root} {
  for (const Test& test : lab.first().recorded.tests) first_tests_.emplace(test.id, &test);
}

const TestResult& CheckoutLab::pick_test(const std::string& wanted) const {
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
    for (const auto* tests : {&lab.first().results, &lab.first().unreached}) {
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

Test CheckoutLab::test_of(const std::string& id) const {
  const auto found = first_tests_.find(id);
  return found != first_tests_.end() ? *found->second : Test{.id = id};
}

std::string CheckoutLab::source_of(const TestResult& test) {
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

SearchResult CheckoutLab::reproduce(const TestResult& test, const Findings& findings,
                                    const judge::Records& records, const SearchWishes& wishes) {
  const std::vector<std::string>& known_errors = wishes.known_errors;
  Clues clues;
  if (const auto known = findings.history.find_test(test.id)) {
    clues = recorded_clues(records, *known);
    const auto notes = findings.notes.find(*known);
    if (notes != findings.notes.end() && notes->second.diagnosis)
      clues.cause = notes->second.diagnosis->cause;
  }
  if (!clues.is_recorded_error && !known_errors.empty() &&
      std::ranges::count(known_errors, "") == 0) {
    clues.is_recorded_error = [&](const Round& round, const TestResult& own) {
      return std::ranges::count(known_errors, lab.observe(round, own).signature) > 0;
    };
  }
  add_clues_from_code(test, clues);
  clues.is_hurried = wishes.is_hurried;
  clues.prefers_other_polluters = wishes.prefers_other_polluters;
  clues.source_of = [this](const TestResult& other) { return source_of(other); };
  SearchResult result = experiment::reproduce(lab, test, clues);
  place(result.best);
  if (wishes.names_state) name_the_state(result.best);
  if (result.best.confirmed) result.best.command.insert(0, command_prefix);
  return result;
}

void CheckoutLab::name_the_state(Reproduction& reproduction) {
  reproduction.state = find_left_state(lab, reproduction);
  for (LeftState& state : reproduction.state) {
    const auto polluter = places_.definition_of(test_of(polluters_of(reproduction).front()));
    if (!state.place.empty() || !polluter) continue;
    // Point at the polluter's first line that names the state, or else at its definition.
    const std::string code =
        lowercase(polluter->span.of(places_.locator()->syntax(polluter->path)->text()));
    const auto at =
        code.find(state.kind == LeftState::Kind::working_folder ? "chdir"
                  : state.kind == LeftState::Kind::file ? lowercase(file_name_of(state.name))
                                                        : word_for(state),
                  code.find('\n'));
    state.place = fmt::format(
        "{}:{}", polluter->path,
        at == std::string::npos
            ? polluter->line
            : polluter->first_line +
                  std::count(code.begin(), code.begin() + static_cast<std::ptrdiff_t>(at), '\n'));
  }
}

workspace::Revision CheckoutLab::revision(const std::string& commit) const {
  return {commit, git_.paths_changed_since(commit)};
}

workspace::Revision CheckoutLab::working_tree(const std::vector<source::FileEdit>& edits) const {
  workspace::Revision revision{git_.commit_of("HEAD")};
  source::LocalTree whole{root_};
  for (const std::string& path : revision.commit.empty()
                                     ? std::vector<std::string>{}
                                     : git_.paths_changed_since(revision.commit))
    revision.edits[path] = whole.read(path);
  for (const source::FileEdit& edit : edits)
    revision.edits[(fs::path{revision.commit.empty() ? "" : tree_.folder()} / edit.path).string()] =
        edit.after;
  return revision;
}

void CheckoutLab::add_clues_from_code(const TestResult& test, Clues& clues) {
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

}  // namespace flaky::experiment
