// The portable part of running programs. The rest is in posix/ and windows/.

#include "support/process.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <uv.h>

#include <array>
#include <random>

namespace flaky {

ProcessMark ProcessMark::fresh() { return {std::random_device{}() | 0x8000'0000U}; }

std::string ProcessMark::variable() const {
  return fmt::format("FLAKY_DETECTOR_CHILD_{:08X}=1", number);
}

bool is_build_daemon(std::string_view arguments) {
  static const RE2 daemon{
      R"(\.GradleDaemon|\.KotlinCompileDaemon|\.MavenDaemon|A-server\.jar|^[^\x00]*(sccache|watchman)\x00)"};
  return RE2::PartialMatch(arguments, daemon);
}

ProgramEnd Launcher::run(const Program& program) { return launch(program, mark()); }

ProgramEnd Launcher::run_unmarked(const Program& program) {
  return launch(program, ProcessMark::fresh());
}

void Launcher::end_leftovers() const { kill_marked(mark()); }

Error no_such_command(std::string_view name) {
  return Error{
      fmt::format("Cannot run '{}': there is no such command. Check its spelling, and that it is "
                  "installed and on the PATH.",
                  name)};
}

fs::path own_program() {
  std::array<char, 4096> path{};
  std::size_t size = path.size();
  return uv_exepath(path.data(), &size) == 0 ? path.data() : "";
}

std::optional<std::string> program_output(std::vector<std::string> arguments,
                                          const Environment& environment, Seconds time_limit) {
  std::string output;
  const Program program{.arguments = std::move(arguments),
                        .environment = environment,
                        .output = Program::Output::discarded,
                        .filter =
                            [&](std::string_view piece) {
                              output += piece;
                              return std::string{};
                            },
                        .time_limit = time_limit};
  try {
    return run_alone(program).succeeded() ? std::optional{std::move(output)} : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace flaky
