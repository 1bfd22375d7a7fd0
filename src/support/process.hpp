#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/environment.hpp"

namespace flaky {

using Seconds = std::chrono::duration<double>;

/// A program to start, with no shell. It is looked for on its own environment's PATH.
struct Program {
  enum class Output : std::uint8_t {
    /// It has our own three streams.
    inherited,
    /// The same, but what it prints goes to our standard error.
    standard_error,
    /// It reads nothing, and all that it prints goes to `log`.
    logged,
    discarded,
  };

  std::vector<std::string> arguments;
  Environment environment;
  /// Empty for our own.
  std::filesystem::path folder;
  Output output = Output::inherited;
  std::filesystem::path log;
  /// Where set, it gets the standard output piece by piece, and returns what to pass on.
  std::function<std::string(std::string_view)> filter;
  std::optional<Seconds> time_limit;
};

struct ProgramEnd {
  enum class How : std::uint8_t { exited, killed, timed_out, interrupted };

  How how = How::exited;
  /// The exit status or, for `killed` and `interrupted`, the signal.
  int code = 0;
  Seconds took{};

  [[nodiscard]] bool succeeded() const { return how == How::exited && code == 0; }
};

/// Runs programs, one at a time. While it lives, Ctrl-C and SIGTERM no longer end this process:
/// they end the program, with all that it has started, and keep any other from starting.
class Launcher {
 public:
  Launcher();
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  ~Launcher();

  /// Throws an `Error` where the program cannot be started.
  ProgramEnd run(const Program& program);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// This program's own file.
std::filesystem::path own_program();

/// What a program prints. Nothing where it is missing, fails or takes more than a minute.
std::optional<std::string> program_output(std::vector<std::string> arguments,
                                          const Environment& environment);

}  // namespace flaky
