#include "reports/formats/junit_pioneer.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>

#include "support/text.hpp"

namespace flaky::reports {
namespace {

/// Cases by their number.
using NumberedCases = std::map<std::int64_t, Case*>;

/// `@RepeatedTest` and `@TestFactory` are numbered alike, but they run more than one case.
bool are_attempts(const NumberedCases& cases) {
  const auto was_retried = [](const auto& one) { return one.second->will_be_retried; };
  return cases.begin()->first == 1 && cases.rbegin()->first == std::ssize(cases) &&
         std::all_of(cases.begin(), std::prev(cases.end()), was_retried) &&
         !was_retried(*cases.rbegin());
}

}  // namespace

void join_pioneer_attempts(Report& report) {
  std::map<std::tuple<std::uint32_t, std::string_view, std::string_view>, NumberedCases> methods;
  for (Case& test : report.cases) {
    if (report.suites[test.suite].runner != Runner::junit || !test.name.ends_with(']')) continue;
    const auto brackets = test.name.find("()[");
    if (brackets == std::string_view::npos) continue;
    const auto number =
        parse_integer(test.name.substr(brackets + 3, test.name.size() - brackets - 4));
    if (number)
      methods[{test.suite, test.classname, test.name.substr(0, brackets + 2)}].emplace(*number,
                                                                                       &test);
  }
  for (const auto& [method, cases] : methods) {
    const auto& [suite, classname, call] = method;
    if (!are_attempts(cases)) continue;
    Case& last = *cases.rbegin()->second;
    // The console launcher keeps a plain test's brackets, and Surefire drops them.
    last.name =
        report.suites[suite].name.starts_with("JUnit ") ? call : call.substr(0, call.size() - 2);
    last.retries = retry_count(last.retries + std::ssize(cases) - 1);
    for (auto earlier = cases.begin(); earlier != std::prev(cases.end()); ++earlier)
      earlier->second->name = {};
  }
  if (!methods.empty())
    std::erase_if(report.cases,
                  [](const Case& test) { return test.will_be_retried && test.name.empty(); });
}

}  // namespace flaky::reports
