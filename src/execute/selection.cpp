#include "execute/selection.hpp"

#include <algorithm>
#include <map>

namespace flaky::execute {
namespace {

/// Reports round short times down to nothing, and a runner has work of its own for each test.
Seconds cost_of(const TestResult& test) { return Seconds{std::max(test.seconds, 0.001F)}; }

}  // namespace

Selection select_alone(const Round& round, const std::set<TestName>& names) {
  return select_with_earlier(round, names, Seconds::zero(), [](const TestResult&) { return false; });
}

Selection select_with_earlier(const Round& round, const std::set<TestName>& names, Seconds time,
                              const std::function<bool(const TestResult&)>& always) {
  Selection tests;
  std::map<std::string_view, Seconds> left_by_process;
  for (auto test = round.results.rbegin(); test != round.results.rend(); ++test) {
    if (test->outcome == Outcome::skipped) continue;
    if (names.contains(test->name)) {
      left_by_process[test->process] = time / static_cast<double>(names.size());
      tests.push_back(&*test);
    } else if (const auto left = left_by_process.find(test->process);
               left != left_by_process.end()) {
      left->second -= cost_of(*test);
      if (left->second >= Seconds::zero() || always(*test)) tests.push_back(&*test);
    }
  }
  std::ranges::reverse(tests);
  return tests;
}

Seconds time_of(const Selection& tests) {
  Seconds sum{};
  for (const TestResult* test : tests) sum += cost_of(*test);
  return sum;
}

}  // namespace flaky::execute
