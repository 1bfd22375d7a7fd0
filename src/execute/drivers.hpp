#pragma once

#include <memory>
#include <string>

#include "execute/driver.hpp"

namespace flaky::execute {

/// What the user said of a command: `--runner`, `--reports` and `--retry-command`.
struct RunnerChoice {
  std::string runner;
  Words reports;
  std::string retry_command;
};

/// The values of `--runner`.
Words runner_names();

/// Whether the command shows its runner, with no `RunnerChoice` to tell.
bool shows_its_runner(const Words& command, const Path& folder, const Environment& environment);

/// Never null: any command can at least be repeated whole.
std::unique_ptr<Driver> choose_driver(const Words& command, const RunnerChoice& choice,
                                      const Path& folder, const Environment& environment);

template <class Kind>
std::unique_ptr<Driver> make_driver(DriverSetting setting) {
  return std::make_unique<Kind>(std::move(setting));
}

// Each is in a file of its own in drivers/.
std::unique_ptr<Driver> other_driver(DriverSetting setting, const RunnerChoice& choice);
DriverKind go_test_driver();
DriverKind gotestsum_driver();
DriverKind nextest_driver();
DriverKind rspec_driver();
DriverKind ctest_driver();
DriverKind pytest_driver();
DriverKind maven_driver();
DriverKind gradle_driver();
DriverKind jest_driver();
DriverKind vitest_driver();
DriverKind mocha_driver();
DriverKind playwright_driver();

}  // namespace flaky::execute
