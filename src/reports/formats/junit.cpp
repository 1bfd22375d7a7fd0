#include <algorithm>
#include <vector>

#include "reports/failure.hpp"
#include "reports/formats/formats.hpp"
#include "reports/layout.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

bool is_error_tag(std::string_view tag) {
  return tag == "failure" || tag == "error" || tag == "flakyFailure" || tag == "flakyError" ||
         tag == "rerunFailure" || tag == "rerunError";
}

/// nextest adds this element to a test that passed on a retry, if flakes are set to fail the run.
bool only_notes_a_flake(xml::Node node) { return xml::attribute(node, "type") == "flaky failure"; }

/// The children of a `<testcase>` that bear on its outcome.
struct CaseChildren {
  xml::Node failure;
  /// An `<error>` after a `<failure>`, or the other way round.
  xml::Node secondary_message;
  xml::Node skipped;
  /// The last failed attempt of a test that finally passed (`flaky`) or never passed (`rerun`).
  xml::Node flaky;
  xml::Node rerun;
  std::int64_t retries = 0;
  std::int64_t failures = 0;

  explicit CaseChildren(xml::Node first) {
    for (xml::Node child = first; !child.empty(); child = child.next_sibling()) {
      const std::string_view tag = xml::name(child);
      if (tag == "failure" || tag == "error") {
        if (only_notes_a_flake(child)) continue;
        ++failures;
        if (failure.empty() || is_blank(failure)) failure = child;
        if (tag != xml::name(failure)) secondary_message = child;
      } else if (tag == "skipped" || tag == "ignored") {
        skipped = child;
      } else if (tag == "flakyFailure" || tag == "flakyError") {
        if (flaky.attribute("signature").empty()) flaky = child;
        ++retries;
      } else if (tag == "rerunFailure" || tag == "rerunError") {
        rerun = child;
        ++retries;
      } else if (tag == "properties") {
        const auto count = child.find_child_by_attribute("name", "invocations").attribute("value");
        retries = std::max<std::int64_t>(retries, count.as_int(1) - 1LL);
      }
    }
  }

  /// WebdriverIO writes an empty `<failure>`, and then the `<error>` that explains it.
  static bool is_blank(xml::Node node) {
    return node.first_attribute().empty() && node.first_child().empty();
  }

  /// True for a skip or an expected failure that is written as a failure but does not fail the run.
  [[nodiscard]] bool excused() const {
    const std::string_view reason = xml::attribute(skipped, "message");
    return xml::attribute(failure, "type") == "org.testng.SkipException" ||
           reason == "TEST_CASE tagged with !mayfail";
  }

  /// CTest fails the run for these, though it writes them as skips.
  [[nodiscard]] bool could_not_start() const {
    const std::string_view reason = xml::attribute(skipped, "message");
    return reason == "Unable to find executable" || reason == "Required Files Missing" ||
           reason == "Fixture dependency failed";
  }
};

Outcome outcome_of_status(std::string_view status) {
  if (status == "run" || status == "completed" || status == "passed") return Outcome::passed;
  const std::string lower = lowercase(status);
  for (const char* word : {"fail", "failed", "failure", "error", "errored", "timedout"}) {
    if (lower == word) return Outcome::failed;
  }
  for (const char* word :
       {"notrun", "disabled", "skip", "skipped", "suppressed", "ignored", "pending"}) {
    if (lower == word) return Outcome::skipped;
  }
  return Outcome::passed;
}

class JunitReader {
 public:
  explicit JunitReader(Report& report) : report_{report} {}

  bool enter(xml::Node node) {
    if (xml::is(node.name(), "testcase")) {
      if (!open_.empty()) read_case(node);
      return false;
    }
    const std::string_view tag = xml::name(node);
    if (tag == "testsuite" || tag == "testsuites") {
      open_suite(node);
      return true;
    }
    if (tag == "error" || tag == "failure") {
      report_.fail_outside_tests(failure_message(failure_in(node)));
    }
    if (tag == "properties" && is_own_report()) {
      for (const xml::Node property : node.children("property")) {
        if (xml::attribute(property, "name") == run_column::kReplayed)
          report_.replayed.push_back(xml::attribute(property, "value"));
      }
    }
    return tag != "properties";
  }

  void leave(xml::Node node) {
    if (open_.empty() || open_.back().node != node) return;
    const bool declares_failure =
        node.attribute("failures").as_llong() > 0 || node.attribute("errors").as_llong() > 0;
    if (declares_failure && failures_ == open_.back().failures_before) {
      report_.fail_outside_tests("a suite counts a failure that none of its test cases shows.");
    }
    // RSpec counts as errors only what goes wrong outside its examples.
    if (xml::attribute(node, "name") == "rspec" && node.attribute("errors").as_llong() > 0 &&
        !is_own_report())
      report_.fail_outside_tests("an error occurred outside of examples.");
    open_.pop_back();
  }

 private:
  struct OpenSuite {
    xml::Node node;
    std::uint32_t index = 0;
    std::string_view file;
    std::string_view project;
    std::size_t failures_before = 0;
  };

  [[nodiscard]] bool is_own_report() const {
    return !open_.empty() && xml::attribute(open_.front().node, "name") == kOwnJunitName;
  }

  void open_suite(xml::Node node) {
    Suite suite = junit_dialect(open_.empty() ? node : open_.front().node, node);
    suite.name = inherited(suite.name);
    report_.offer_time(xml::attribute(node, "timestamp"));
    if (report_.run_id.empty()) report_.run_id = xml::attribute(node, "run-id");
    open_.push_back({.node = node,
                     .index = report_.add_suite(suite),
                     .file = file_of(node, suite),
                     .project = suite.runner == Runner::playwright
                                    ? xml::attribute(node, "hostname")
                                    : std::string_view{},
                     .failures_before = failures_});
  }

  std::string_view file_of(xml::Node node, const Suite& suite) {
    const std::string_view own = inherited(xml::attribute(node, "file"));
    // Cypress names the file once, on an empty suite that comes before the others.
    if (suite.name == "Root Suite") root_suite_file_ = own;
    if (!own.empty()) return own;
    if (is_script_file(suite.name) && suite.runner != Runner::unknown) return suite.name;
    if (suite.runner == Runner::mocha) return root_suite_file_;
    return open_.empty() ? std::string_view{} : open_.back().file;
  }

  void read_case(xml::Node node) {
    const OpenSuite& open = open_.back();
    Case& test = report_.cases.emplace_back();
    test.suite = open.index;
    test.file = open.file;
    for (auto next = node.first_attribute(); !next.empty(); next = next.next_attribute()) {
      read_attribute(next.name(), next.value(), test);
    }
    if (test.classname.empty()) name_class(node, test);
    if (!open.project.empty()) test.name = name_in_project(test.name, open.project, report_);
    if (const xml::Node first = node.first_child(); !first.empty()) {
      read_outcome(node, CaseChildren{first}, test);
    }
    failures_ += test.outcome == Outcome::failed || test.retries > 0 ? 1 : 0;
    // An interrupted pytest leaves a nameless case for the test that it had started.
    if (test.name.empty() && test.classname.empty() && test.outcome == Outcome::passed &&
        report_.suites[test.suite].runner == Runner::pytest) {
      report_.cases.pop_back();
      report_.fail_outside_tests("the run was interrupted.");
    }
  }

  void read_attribute(const char* key, const char* value, Case& test) {
    if (xml::is(key, "name")) {
      test.name = value;
    } else if (xml::is(key, "classname")) {
      test.classname = value;
    } else if (xml::is(key, "time")) {
      test.seconds = xml::seconds(value);
    } else if (xml::is(key, "file")) {
      test.file = value;
    } else if (xml::is(key, "line") || xml::is(key, "lineno")) {
      const auto line = parse_integer(value);
      const bool from_zero = report_.suites[test.suite].runner == Runner::pytest;
      test.line = line == 0 || line_number(line) != 0 ? line_number(line) + (from_zero ? 1 : 0) : 0;
    } else if (xml::is(key, "status") || xml::is(key, "result")) {
      if (test.outcome != Outcome::failed) {
        const Outcome outcome = outcome_of_status(value);
        if (outcome != Outcome::passed) test.outcome = outcome;
      }
    } else if (xml::is(key, "timestamp")) {
      report_.offer_time(value);
    } else if (xml::is(key, "feature")) {
      test.row = value;
    } else if (xml::is(key, "package") && is_own_report()) {
      test.package = inherited(value);
    }
  }

  /// Old PHPUnit and Codeception call the attribute `class`; Rails leaves it to the suite's name,
  /// and so does gotestsum for a package's `TestMain`.
  void name_class(xml::Node node, Case& test) const {
    const Suite& suite = report_.suites[test.suite];
    const bool is_rails = test.file.ends_with(".rb") && node.attribute("classname").empty();
    const bool is_test_main =
        suite.runner == Runner::go && test.name == "TestMain" && !is_own_report();
    test.classname = is_rails || is_test_main ? suite.name : xml::attribute(node, "class");
  }

  void read_outcome(xml::Node node, const CaseChildren& children, Case& test) {
    xml::Node told = children.failure.empty() ? children.rerun : children.failure;
    if (!told.empty() && children.excused()) {
      test.outcome = Outcome::skipped;
      ++failures_;
      return;
    }
    if (told.empty() && children.could_not_start()) told = children.skipped;
    if (!told.empty()) {
      test.outcome = Outcome::failed;
    } else if (!children.skipped.empty() && test.outcome != Outcome::failed) {
      test.outcome = Outcome::skipped;
    }
    if (test.outcome == Outcome::skipped) {
      test.will_be_retried = report_.suites[test.suite].runner == Runner::junit &&
                             contains(xml::text(children.skipped, report_), "~> will retry");
      return;
    }
    test.retries = retry_count(children.retries);
    // Flank and Firebase Test Lab write the failed attempts of a test that passed in the end.
    if (children.failures > 0 && xml::attribute(node, "flaky") == "true") {
      test.outcome = Outcome::passed;
      test.retries = retry_count(children.failures);
    }
    if (told.empty()) told = children.flaky;
    if (!told.empty()) read_errors(node, told, children, test);
    if (test.name.starts_with("[It] ")) read_ginkgo_attempts(node, test, report_);
  }

  /// Attaches the case's errors. The one in `told` comes first, and so gives the signature.
  void read_errors(xml::Node node, xml::Node told, const CaseChildren& children, Case& test) {
    if (const auto signature = told.attribute("signature"); !signature.empty() && is_own_report()) {
      Failure failure = failure_in(told);
      failure.signature = signature.value();
      failure.proof = xml::attribute(
          node.child("properties").find_child_by_attribute("name", "proof"), "value");
      report_.attach(test, failure);
      for (const xml::Node property : node.child("properties").children("property")) {
        if (xml::attribute(property, "name") != "error") continue;
        report_.attach(
            test, {.detail = {{xml::attribute(property, "value"), xml::text(property, report_)}}});
      }
      return;
    }
    Failure first = error_of_case(told, node, test);
    first.secondary_message = xml::attribute(children.secondary_message, "message");
    report_.attach(test, first);
    for (const xml::Node child : node.children()) {
      if (child != told && is_error_tag(xml::name(child)) && !only_notes_a_flake(child))
        report_.attach(test, error_of_case(child, child, test));
    }
  }

  /// `holder` is the element whose `<system-out>` and `<system-err>` go with the error.
  Failure error_of_case(xml::Node error, xml::Node holder, const Case& test) {
    Failure failure = failure_in(error);
    const Runner runner = report_.suites[test.suite].runner;
    failure.trace_is_log = runner == Runner::go;
    // Playwright's message is the error's first line at best, and in older versions the test's
    // name.
    if (runner == Runner::playwright && !failure.trace.empty()) return {.trace = failure.trace};
    const bool is_blank = failure.message.empty() && failure.trace.empty() && failure.type.empty();
    if (!is_stock_phrase(failure.message) || !trim(failure.trace).empty()) return failure;
    std::string_view log = xml::text(holder.child("system-out"), report_);
    if (is_blank && !log.empty()) return {.trace = log, .trace_is_log = true};
    if (trim(log).empty()) log = xml::text(holder.child("system-err"), report_);
    // Bazel reports a whole program as one case, and puts the log on its suite.
    const xml::Node suite = open_.back().node;
    if (trim(log).empty() && holder.next_sibling("testcase").empty() &&
        holder.previous_sibling("testcase").empty() && holder.parent() == suite) {
      log = xml::text(suite.child("system-out"), report_);
    }
    failure.log = log;
    return failure;
  }

  Failure failure_in(xml::Node node) {
    const xml::Node stack = node.child("stackTrace");
    return {.type = xml::attribute(node, "type"),
            .message = xml::attribute(node, "message"),
            .trace = xml::text(stack.empty() ? node : stack, report_)};
  }

  Report& report_;
  std::vector<OpenSuite> open_;
  std::string_view root_suite_file_;
  /// Test cases so far that a suite's header may have counted as failures.
  std::size_t failures_ = 0;
};

}  // namespace

void read_junit(xml::Node document, Report& report) {
  JunitReader reader{report};
  xml::walk(
      document, [&](xml::Node node) { return reader.enter(node); },
      [&](xml::Node node) { reader.leave(node); });
  join_pioneer_attempts(report);
}

}  // namespace flaky::reports
