#include "reports/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <pugixml.hpp>
#include <sstream>

#include "model/run_cells.hpp"
#include "support/files.hpp"
#include "support/timestamps.hpp"

namespace flaky::reports {
namespace {

void set(pugi::xml_node node, const char* name, std::string_view value) {
  node.append_attribute(name).set_value(std::string{value}.c_str());
}

pugi::xml_node add_property(pugi::xml_node properties, std::string_view name,
                            std::string_view value) {
  const pugi::xml_node property = properties.append_child("property");
  set(property, "name", name);
  set(property, "value", value);
  return property;
}

class JunitWriter {
 public:
  JunitWriter(const History& history, const std::vector<JudgedFailure>& failures)
      : history_{history}, run_{history.runs.front()} {
    for (const JudgedFailure& failure : failures) failures_.emplace(failure.test, &failure);
  }

  std::string write(const std::string& fault) {
    pugi::xml_document document;
    pugi::xml_node root = document.append_child("testsuites");
    set(root, "name", kOwnJunitName);
    std::vector<TestIndex> order(history_.tests.size());
    std::iota(order.begin(), order.end(), 0U);
    std::ranges::stable_sort(order, {},
                             [&](TestIndex test) { return history_.tests[test].first_position; });
    std::map<Runner, std::vector<TestIndex>> by_runner;
    for (const TestIndex test : order) by_runner[history_.tests[test].runner].push_back(test);
    if (by_runner.empty()) by_runner[Runner::unknown];
    for (const auto& [runner, tests] : by_runner) write_suite(root, runner, tests);
    if (run_.damaged) {
      root.first_child().attribute("errors").set_value(1);
      set(root.first_child().append_child("error"), "message", fault);
    }
    std::ostringstream text;
    document.save(text, "  ");
    return std::move(text).str();
  }

 private:
  void write_suite(pugi::xml_node root, Runner runner, const std::vector<TestIndex>& tests) {
    pugi::xml_node suite = root.append_child("testsuite");
    set(suite, "name", runner == Runner::unknown ? "tests" : name_of(runner));
    set(suite, "timestamp", format_timestamp(run_.info.started_at));
    if (runner == Runner::go) {
      const pugi::xml_node properties = suite.append_child("properties");
      for (const Cell& cell : run_.cells(run_column::kReplayed))
        add_property(properties, run_column::kReplayed, cell.key);
    }
    std::map<Outcome, std::size_t> counts;
    for (const TestIndex test : tests) ++counts[write_case(suite.append_child("testcase"), test)];
    set(suite, "tests", std::to_string(tests.size()));
    set(suite, "failures", std::to_string(counts[Outcome::failed]));
    set(suite, "errors", "0");
    set(suite, "skipped", std::to_string(counts[Outcome::skipped]));
  }

  Outcome write_case(pugi::xml_node node, TestIndex index) {
    const Test& test = history_.tests[index];
    const Incident* incident = run_.incident_of(index);
    set(node, "classname", test.classname());
    set(node, "name", test.name());
    set(node, "time",
        fmt::format("{:.3f}", incident != nullptr ? incident->seconds : test.passing_seconds));
    if (!test.file.empty()) set(node, "file", test.file);
    if (!test.package.empty()) set(node, "package", test.package);
    // pytest counts lines from 0, and our reader adds the 1 back.
    if (test.line != 0)
      set(node, "line", std::to_string(test.line - (test.runner == Runner::pytest ? 1 : 0)));
    const auto found = failures_.find(test.id);
    const JudgedFailure* failure = found != failures_.end() ? found->second : nullptr;
    if (failure != nullptr || incident != nullptr)
      write_properties(node.append_child("properties"), index, failure);
    if (incident != nullptr) write_failures(node, *incident, failure);
    if (run_.ran.contains(index)) return incident != nullptr ? incident->outcome : Outcome::passed;
    node.append_child("skipped");
    return Outcome::skipped;
  }

  void write_properties(pugi::xml_node node, TestIndex test, const JudgedFailure* failure) {
    for (const ErrorDetail& error : errors_of(run_, test)) {
      const pugi::xml_node property = add_property(node, "error", cell_of(test, error).key);
      if (!error.statement.empty()) property.text().set(error.statement.c_str());
    }
    for (const Cell& cell : run_.cells(run_column::kProofs)) {
      if (cell.test == test) add_property(node, "proof", cell.value);
    }
    if (failure == nullptr) return;
    add_property(node, "blame", name_of(failure->blame()));
    add_property(node, "ground", name_of(failure->verdict.ground));
    for (const Attempt& attempt : failure->attempts.log) {
      add_property(
          node, "attempt",
          fmt::format("{} {}", name_of(attempt.scope), attempt.passed ? "passed" : "failed"));
    }
  }

  /// Writes the attempts in Surefire's format. The first element carries the incident's signature.
  void write_failures(pugi::xml_node node, const Incident& incident, const JudgedFailure* failure) {
    const bool failed = incident.outcome == Outcome::failed;
    std::vector<std::string_view> messages;
    if (failure != nullptr) {
      for (const Attempt& attempt : failure->attempts.log) {
        if (!attempt.passed) messages.push_back(attempt.message);
      }
    }
    const std::string_view own = history_.message_of(incident.test, incident.signature);
    messages.resize(std::max(1, incident.retries + (failed ? 1 : 0)), own);
    pugi::xml_node first = node.append_child(failed ? "failure" : "flakyFailure");
    set(first, "message", own);
    set(first, "signature", history_.signatures[incident.signature]);
    const auto sample = history_.samples.find({incident.test, incident.signature});
    if (sample != history_.samples.end() && !sample->second.trace.empty())
      (failed ? first : first.append_child("stackTrace")).text().set(sample->second.trace.c_str());
    for (std::size_t index = 1; index < messages.size(); ++index)
      set(node.append_child(failed ? "rerunFailure" : "flakyFailure"), "message", messages[index]);
  }

  const History& history_;
  const Run& run_;
  std::map<std::string_view, const JudgedFailure*> failures_;
};

}  // namespace

void write_run_folder(const fs::path& folder, const History& history,
                      const std::vector<JudgedFailure>& failures, const std::string& fault) {
  fs::create_directories(folder);
  write_file(folder / "run.json", format_run_json(history.runs.front()));
  write_file(folder / "junit.xml", JunitWriter{history, failures}.write(fault));
}

}  // namespace flaky::reports
