#include "history/experiment_notes.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <limits>

#include "history/cells.hpp"
#include "model/change_kind.hpp"
#include "support/redact.hpp"
#include "support/text.hpp"

namespace flaky::history {
namespace {
namespace experiment_notes {

constexpr std::size_t kMessageBytes = 500;

template <class Enum>
std::optional<Enum> value_named(const std::string& name, Enum last) {
  for (int value = 0; value <= static_cast<int>(last); ++value) {
    if (name_of(static_cast<Enum>(value)) == name) return static_cast<Enum>(value);
  }
  return name.empty() ? std::optional{Enum{}} : std::nullopt;
}

std::uint32_t number_at(const json::value& value, std::string_view key) {
  return static_cast<std::uint32_t>(std::clamp<std::int64_t>(
      json_integer(value, key).value_or(0), 0, std::numeric_limits<std::int32_t>::max()));
}

json::object count_json(FailureCount count) {
  return {{"failures", count.failures}, {"runs", count.runs}};
}

FailureCount count_from(const json::value& value) {
  const std::uint32_t runs = number_at(value, "runs");
  return {std::min(number_at(value, "failures"), runs), runs};
}

json::array tests_json(const std::vector<PlacedTest>& tests) {
  json::array all;
  for (const auto& [id, file, line] : tests)
    all.push_back(json::object{{"id", id}, {"file", file}, {"line", line}});
  return all;
}

std::vector<PlacedTest> tests_from(const json::array& all) {
  std::vector<PlacedTest> tests;
  for (const json::value& test : all) {
    tests.push_back({clean_line(json_text(test, "id")), clean_line(json_text(test, "file")),
                     number_at(test, "line")});
  }
  return tests;
}

void note(Run& run, const char* column, const std::string& test, const json::object& value) {
  std::vector<Cell>& cells = run.named[column];
  std::erase_if(cells, [&](const Cell& cell) { return cell.key == test; });
  cells.push_back({.key = test, .value = json::serialize(value)});
  put_in_order(cells);
}

/// Calls `take` with the id, value and condition of each cell that can be read.
void read_cells(const Run& run, const char* column, const auto& take) {
  for (const Cell& cell : run.cells(column)) {
    boost::system::error_code error;
    const json::value value = json::parse(cell.value, error);
    if (auto condition = condition_from(json_at(value, "condition")))
      take(clean_line(cell.key), value, std::move(*condition));
  }
}

Reproduction reproduction_from(const std::string& id, const json::value& value,
                               Condition condition) {
  using enum Reproduction::Course;
  const std::string course = json_text(value, "course");
  return {.test = id,
          .condition = std::move(condition),
          .count = count_from(json_at(value, "count")),
          .control = count_from(json_at(value, "control")),
          .confirmed = json_flag(value, "confirmed"),
          .course = course == "always"       ? always
                    : course == "ever-since" ? ever_since
                                             : flaky,
          .polluters = tests_from(json_array(value, "polluters")),
          .needs = tests_from(json_array(value, "needs")),
          .by_import = json_flag(value, "by_import"),
          .suite = {json_text(value, "suite/command"), number_at(value, "suite/tests")},
          .message = clean_text(json_text(value, "message")),
          .command = clean_text(json_text(value, "command"))};
}

}  // namespace experiment_notes
}  // namespace

json::object to_json(const Condition& condition) {
  json::object object{{"company", name_of(condition.company)}};
  if (!condition.after.empty()) object["after"] = json::value_from(condition.after);
  if (condition.order != Condition::kUsualOrder) object["order"] = condition.order;
  if (condition.factor != Factor::none) object["factor"] = name_of(condition.factor);
  if (!condition.value.empty()) object["value"] = condition.value;
  return object;
}

std::optional<Condition> condition_from(const json::value& value) {
  using namespace experiment_notes;
  // The value becomes that of a variable, or a part of Java's options.
  static const RE2 harmless{R"(([\w<][\w/+<>:.-]*)?)"};
  const auto company = value_named(json_text(value, "company"), Company::reordered);
  const auto factor = value_named(json_text(value, "factor"), Factor::low_priority);
  if (!value.is_object() || !company || !factor) return std::nullopt;
  Condition condition{.company = *company,
                      .order = number_at(value, "order"),
                      .factor = *factor,
                      .value = json_text(value, "value")};
  for (const json::value& id : json_array(value, "after"))
    condition.after.push_back(clean_line(json_text(id, "")));
  if (!RE2::FullMatch(condition.value, harmless)) return std::nullopt;
  return condition;
}

void note_experiment(Run& run, const Reproduction& reproduction) {
  using namespace experiment_notes;
  constexpr std::array kCourses{"flaky", "ever-since", "always"};
  note(run, run_column::kReproductions, reproduction.test,
       {{"condition", to_json(reproduction.condition)},
        {"count", count_json(reproduction.count)},
        {"control", count_json(reproduction.control)},
        {"confirmed", reproduction.confirmed},
        {"course", kCourses.at(static_cast<std::size_t>(reproduction.course))},
        {"polluters", tests_json(reproduction.polluters)},
        {"needs", tests_json(reproduction.needs)},
        {"by_import", reproduction.by_import},
        {"suite", {{"command", reproduction.suite.command}, {"tests", reproduction.suite.tests}}},
        {"message", truncate(reproduction.message, kMessageBytes)},
        {"command", redact(reproduction.command)}});
}

void note_experiment(Run& run, const FixCheck& check) {
  using namespace experiment_notes;
  note(run, run_column::kFixChecks, check.test,
       {{"condition", to_json(check.condition)},
        {"before", count_json(check.before)},
        {"needed", check.runs_needed},
        {"count", count_json(check.count)},
        {"not_run", check.obstacle != FixCheck::Obstacle::none}});
}

Experiments read_experiments(const History& history, bool with_changes) {
  using namespace experiment_notes;
  Experiments found;
  for (const Run& run : history.runs) {
    if (!with_changes && is_proposed(run.info)) continue;
    read_cells(run, run_column::kReproductions,
               [&](const std::string& id, const json::value& value, Condition condition) {
                 found.searched[id] = run.info.started_at;
                 Reproduction newer = reproduction_from(id, value, std::move(condition));
                 // What breaks a test today says nothing of its flake.
                 if (newer.count.failures == 0 || newer.course == Reproduction::Course::always)
                   return;
                 Reproduction& kept = found.reproductions[id];
                 if (newer.confirmed || !kept.confirmed) kept = std::move(newer);
               });
    read_cells(run, run_column::kFixChecks,
               [&](const std::string& id, const json::value& value, Condition condition) {
                 const FixCheck check{.test = id,
                                      .condition = std::move(condition),
                                      .before = count_from(json_at(value, "before")),
                                      .runs_needed = std::max(number_at(value, "needed"), 1U),
                                      .count = count_from(json_at(value, "count")),
                                      .obstacle = json_flag(value, "not_run")
                                                      ? FixCheck::Obstacle::not_run
                                                      : FixCheck::Obstacle::none};
                 if (check.is_proved() || check.count.failures > 0 || json_flag(value, "not_run"))
                   found.checks.emplace(id, Experiments::DatedCheck{check, run.info});
               });
  }
  return found;
}

void follow_renames(Experiments& experiments, const std::vector<Rename>& renames) {
  for (const Rename& rename : renames) {
    const auto found = experiments.reproductions.find(rename.from);
    if (found == experiments.reproductions.end()) continue;
    Reproduction moved = found->second;
    moved.test = rename.now;
    moved.command.clear();  // It names the test as it was.
    experiments.reproductions.emplace(rename.now, std::move(moved));
  }
}

}  // namespace flaky::history
