#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/filesystem.hpp"
#include "support/other_processes.hpp"

namespace flaky {

using Seconds = std::chrono::duration<double>;

/// A program to start, with no shell. It is looked up on the PATH in `environment`.
struct Program {
  enum class Output : std::uint8_t {
    /// The program shares our three standard streams.
    inherited,
    /// As `inherited`, but all output goes to our standard error.
    standard_error,
    /// The program has no input, and all output goes to `log`.
    logged,
    discarded,
  };

  std::vector<std::string> arguments;
  Environment environment;
  /// The working directory. Empty means ours.
  fs::path folder;
  Output output = Output::inherited;
  fs::path log;
  /// With `logged`: each stream that would be a terminal in this mode gets a hidden terminal.
  Output as_if = Output::discarded;
  /// If set, receives standard output in chunks, then an empty chunk. Returns the text to pass on.
  std::function<std::string(std::string_view)> filter;
  std::optional<Seconds> time_limit;
  bool has_low_priority = false;
};

struct ProgramEnd {
  enum class How : std::uint8_t { exited, killed, timed_out, interrupted };

  How how = How::exited;
  /// The exit status or, for `killed` and `interrupted`, the signal. A crash on Windows is mapped
  /// to the equivalent signal.
  int code = 0;
  Seconds took{};

  [[nodiscard]] bool succeeded() const { return how == How::exited && code == 0; }
};

/// Runs programs one at a time. While a `Launcher` exists, Ctrl-C and SIGTERM do not end this
/// process. They end the running program and its descendants, and prevent further launches.
class Launcher {
 public:
  Launcher();
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  ~Launcher();

  /// Throws an `Error` where the program cannot be started.
  ProgramEnd run(const Program& program);
  /// As `run`, but `end_leftovers` does not kill what this program leaves running.
  ProgramEnd run_unmarked(const Program& program);
  /// Sleeps, but returns early on a signal.
  void pause(Seconds time);
  /// Ends whatever the programs so far have left running.
  void end_leftovers() const;
  [[nodiscard]] ProcessMark mark() const;

 private:
  struct State;
  ProgramEnd launch(const Program& program, ProcessMark mark);

  std::unique_ptr<State> state_;
};

/// Runs a program without a `Launcher`. Works on any thread, and installs no signal handlers.
ProgramEnd run_alone(const Program& program);

/// The executable that the command `name` would run from `folder`. Empty if there is none.
fs::path find_program(const std::string& name, const Environment& environment,
                      const fs::path& folder = {});
Error no_such_command(std::string_view name);

/// The path of the running executable.
fs::path own_program();

/// A program's standard output, or nullopt if it is missing, fails or times out.
std::optional<std::string> program_output(std::vector<std::string> arguments,
                                          const Environment& environment,
                                          Seconds time_limit = std::chrono::minutes{1});

}  // namespace flaky
