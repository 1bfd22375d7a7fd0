#include <string>
#include <unordered_map>

#include "reports/formats/formats.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

/// The `<failure>` of NUnit and xUnit.net.
Failure dotnet_failure(xml::Node node, Report& report) {
  return {.type = xml::attribute(node, "exception-type"),
          .message = xml::text(node.child("message"), report),
          .trace = xml::text(node.child("stack-trace"), report)};
}

Outcome trx_outcome(std::string_view word) {
  for (const char* passed : {"Passed", "PassedButRunAborted", "Completed", "Warning"}) {
    if (word == passed) return Outcome::passed;
  }
  for (const char* skipped : {"NotExecuted", "Inconclusive", "Pending", "Skipped"}) {
    if (word == skipped) return Outcome::skipped;
  }
  return Outcome::failed;  // A missing attribute means "Error".
}

void read_trx_results(xml::Node run, Report& report) {
  std::unordered_map<std::string_view, std::string_view> classes;
  for (const xml::Node test : run.child("TestDefinitions").children()) {
    // Older versions add the assembly: "App.Tests, App, Version=1.0".
    const std::string_view name = inherited(xml::attribute(test.child("TestMethod"), "className"));
    classes[xml::attribute(test, "id")] =
        contains(name, "(") ? name : name.substr(0, name.find(", "));
  }
  const std::uint32_t suite = report.add_suite({});
  xml::walk(run.child("Results"), [&](xml::Node node) {
    if (node.attribute("testName").empty()) return xml::name(node) == "InnerResults";
    const std::string_view id = xml::attribute(node, "testId");
    // A data row's id may have no definition, so fall back on its parent's class.
    const auto parent = classes.find(xml::attribute(node.parent().parent(), "testId"));
    const std::string_view fallback = parent != classes.end() ? parent->second : std::string_view{};
    const std::string_view classname = classes.try_emplace(id, fallback).first->second;
    Case test{.classname = classname,
              .name = name_within(classname, xml::attribute(node, "testName")),
              .row = xml::attribute(node, "dataRowInfo"),
              .seconds = xml::seconds(xml::attribute(node, "duration")),
              .suite = suite,
              .outcome = trx_outcome(xml::attribute(node, "outcome"))};
    if (test.outcome == Outcome::failed) {
      const xml::Node error = node.child("Output").child("ErrorInfo");
      test.failure = report.add_failure({.message = xml::text(error.child("Message"), report),
                                         .trace = xml::text(error.child("StackTrace"), report)});
    }
    report.cases.push_back(test);
    return true;
  });
}

void read_trx_summary(xml::Node summary, Report& report) {
  for (const xml::Node info : summary.child("RunInfos").children()) {
    const std::string_view text = xml::text(info.child("Text"), report);
    if (xml::attribute(info, "outcome") == "Error" &&
        (contains(text, "run was aborted") || contains(text, "Catastrophic failure"))) {
      report.fail_outside_tests(text);
    }
  }
  const std::string_view outcome = xml::attribute(summary, "outcome");
  if (outcome == "Aborted" || outcome == "Timeout" ||
      ((outcome == "Failed" || outcome == "Error") && !report.has_failed_case())) {
    report.fail_outside_tests("the run's outcome is " + std::string{outcome} + ".");
  }
}

Case nunit_case(xml::Node node, Report& report) {
  const std::string_view name = xml::attribute(node, "name");
  const std::string_view full = xml::attribute(node, "fullname");
  const std::string_view result = xml::attribute(node, "result");
  // Only the full name shows a fixture's arguments.
  const bool splits = full.size() > name.size() && full.ends_with(name);
  Case test{.classname = splits ? full.substr(0, full.size() - name.size() - 1)
                                : xml::attribute(node, "classname"),
            .name = name,
            .seconds = xml::seconds(xml::attribute(node, "duration"))};
  if (result == "Skipped" || result == "Inconclusive") {
    test.outcome = Outcome::skipped;
  } else if (result != "Passed" && result != "Warning") {
    test.outcome = Outcome::failed;
    test.failure = report.add_failure(dotnet_failure(node.child("failure"), report));
  }
  return test;
}

Case xunit_case(xml::Node node, Report& report) {
  const std::string_view type = xml::attribute(node, "type");
  const std::string_view result = xml::attribute(node, "result");
  Case test{.classname = type,
            .name = name_within(type, xml::attribute(node, "name")),
            .file = xml::attribute(node, "source-file"),
            .line = line_number(parse_integer(xml::attribute(node, "source-line"))),
            .seconds = xml::seconds(xml::attribute(node, "time"))};
  if (result == "Skip" || result == "NotRun") {
    test.outcome = Outcome::skipped;
  } else if (result != "Pass") {
    test.outcome = Outcome::failed;
    test.failure = report.add_failure(dotnet_failure(node.child("failure"), report));
  }
  return test;
}

}  // namespace

void read_trx(xml::Node document, Report& report) {
  for (const xml::Node run : document.children("TestRun")) {
    report.offer_time(xml::attribute(run.child("Times"), "start"));
    report.offer_time(xml::attribute(run.child("Times"), "creation"));
    read_trx_results(run, report);
    read_trx_summary(run.child("ResultSummary"), report);
  }
}

void read_nunit(xml::Node document, Report& report) {
  std::uint32_t assembly = report.add_suite({});
  bool failed = false;
  xml::walk(document, [&](xml::Node node) {
    const std::string_view tag = xml::name(node);
    if (tag == "test-case") {
      report.cases.push_back(nunit_case(node, report));
      report.cases.back().suite = assembly;
    }
    if (tag != "test-run" && tag != "test-suite") return false;
    report.offer_time(xml::attribute(node, "start-time"));
    if (xml::attribute(node, "type") == "Assembly") {
      assembly = report.add_suite({inherited(xml::attribute(node, "name"))});
    }
    const bool suite_failed = xml::attribute(node, "result") == "Failed";
    failed = failed || suite_failed;
    const bool holds_tests = !node.child("test-case").empty() || !node.child("test-suite").empty();
    if (suite_failed && (xml::attribute(node, "site") == "TearDown" || !holds_tests)) {
      report.fail_outside_tests(dotnet_failure(node.child("failure"), report).message);
    }
    return true;
  });
  if (failed && !report.has_failed_case()) report.fail_outside_tests("the run's result is Failed.");
}

void read_xunit(xml::Node document, Report& report) {
  std::uint32_t assembly = report.add_suite({});
  xml::walk(document, [&](xml::Node node) {
    const std::string_view tag = xml::name(node);
    if (tag == "test") {
      report.cases.push_back(xunit_case(node, report));
      report.cases.back().suite = assembly;
    } else if (tag == "error") {
      report.fail_outside_tests(dotnet_failure(node.child("failure"), report).message);
    } else if (tag == "assembly") {
      const std::string_view path = inherited(xml::attribute(node, "name"));
      assembly = report.add_suite({path.substr(path.find_last_of("/\\") + 1)});
      report.offer_time(xml::attribute(node, "start-rtf"));
      report.offer_time(std::string{xml::attribute(node, "run-date")}.append(" ").append(
          xml::attribute(node, "run-time")));
    }
    return tag != "test";
  });
}

}  // namespace flaky::reports
