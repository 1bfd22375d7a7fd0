#include <unistd.h>

#include <iostream>

#include "command_line.hpp"
#include "support/log.hpp"
#include "support/timestamps.hpp"

namespace {

flaky::Environment process_environment() {
  flaky::Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view pair = *entry;
    const auto equals = pair.find('=');
    environment.variables.emplace(pair.substr(0, equals), pair.substr(equals + 1));
  }
  return environment;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace flaky;
  const Environment environment = process_environment();
  const auto now = std::chrono::floor<Timestamp::duration>(std::chrono::system_clock::now());
  const app::Context context{
      .environment = environment,
      .now = parse_timestamp(environment.get("FLAKY_DETECTOR_NOW")).value_or(now),
      .out = std::cout,
      .colour = isatty(STDOUT_FILENO) != 0 && environment.get("NO_COLOR").empty() &&
                environment.get("TERM") != "dumb"};
  const app::ExitCode status = run_command_line({argv + 1, argv + argc}, context);
  if (std::cout.flush()) return static_cast<int>(status);
  log::error("Cannot write to standard output.");
  return static_cast<int>(app::ExitCode::failed);
}
