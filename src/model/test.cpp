#include "model/test.hpp"

#include <algorithm>
#include <array>

namespace flaky {
namespace {

constexpr std::array<std::string_view, 11> kRunnerNames{"unknown", "pytest",     "vitest", "jest",
                                                        "mocha",   "playwright", "junit",  "testng",
                                                        "rspec",   "nextest",    "go"};

}  // namespace

std::string_view name_of(Outcome outcome) {
  constexpr std::array<std::string_view, 3> names{"passed", "failed", "skipped"};
  return names.at(static_cast<std::size_t>(outcome));
}

std::string_view name_of(Runner runner) {
  return kRunnerNames.at(static_cast<std::size_t>(runner));
}

Runner runner_named(std::string_view name) {
  const auto* const found = std::ranges::find(kRunnerNames, name);
  return found == kRunnerNames.end() ? Runner::unknown
                                     : static_cast<Runner>(found - kRunnerNames.begin());
}

}  // namespace flaky
