#include <map>
#include <string>
#include <utility>
#include <vector>

#include "reports/formats/formats.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

/// A method's arguments, without the `@hash` that Java prints for objects.
std::string_view testng_row(xml::Node method, Report& report) {
  std::vector<std::string> values;
  for (const xml::Node param : method.child("params").children("param")) {
    std::string_view value = trim(xml::text(param.child("value"), report));
    const auto at = value.rfind('@');
    if (at != std::string_view::npos &&
        value.find_first_not_of("0123456789abcdef", at + 1) == std::string_view::npos) {
      value = value.substr(0, at);
    }
    values.emplace_back(value);
  }
  return values.empty() ? std::string_view{} : report.keep(join(values, ", "));
}

Case testng_case(xml::Node method, Report& report) {
  const std::string_view status = xml::attribute(method, "status");
  Case test{.name = xml::attribute(method, "name"),
            .row = testng_row(method, report),
            .seconds = duration(method.attribute("duration-ms").as_double() / 1000),
            .outcome = status == "SKIP"   ? Outcome::skipped
                       : status == "FAIL" ? Outcome::failed
                                          : Outcome::passed};
  const xml::Node error = method.child("exception");
  if (test.outcome != Outcome::passed && !error.empty() &&
      xml::attribute(error, "class") != "org.testng.SkipException") {
    test.failure = report.add_failure({.type = xml::attribute(error, "class"),
                                       .message = xml::text(error.child("message"), report),
                                       .trace = xml::text(error.child("full-stacktrace"), report)});
  }
  return test;
}

/// TestNG reports a retried attempt as a skip. Newer versions flag it, and older ones keep its
/// error.
void read_testng_class(xml::Node node, std::uint32_t suite, Report& report) {
  std::map<std::pair<std::string_view, std::string_view>, std::vector<Case>> retried;
  const std::size_t first = report.cases.size();
  for (const xml::Node method : node.children("test-method")) {
    Case test = testng_case(method, report);
    if (method.attribute("is-config").as_bool() && test.outcome != Outcome::failed) continue;
    test.classname = inherited(xml::attribute(node, "name"));
    test.suite = suite;
    ++report.elements;
    if (test.outcome == Outcome::skipped &&
        (method.attribute("retried").as_bool() || test.failure != kNoFailure)) {
      retried[{test.name, test.row}].push_back(test);
    } else {
      report.cases.push_back(test);
    }
  }
  for (std::size_t index = first; index < report.cases.size(); ++index) {
    Case& test = report.cases[index];
    const auto earlier = retried.find({test.name, test.row});
    if (earlier == retried.end() || test.outcome == Outcome::skipped) continue;
    test.retries = retry_count(std::ssize(earlier->second));
    for (auto attempt = earlier->second.rbegin(); attempt != earlier->second.rend(); ++attempt)
      report.attach(test, attempt->failure);
    retried.erase(earlier);
  }
  for (const auto& [key, skips] : retried) report.cases.push_back(skips.back());
}

}  // namespace

void read_testng(xml::Node document, Report& report) {
  std::uint32_t suite = report.add_suite({.runner = Runner::testng});
  xml::walk(document, [&](xml::Node node) {
    const std::string_view tag = xml::name(node);
    if (tag == "suite") report.offer_time(xml::attribute(node, "started-at"));
    if (tag == "test") {
      suite = report.add_suite({inherited(xml::attribute(node, "name")), Runner::testng});
    }
    if (tag == "class") read_testng_class(node, suite, report);
    return tag != "class";
  });
}

}  // namespace flaky::reports
