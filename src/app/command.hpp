#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <limits>
#include <string>
#include <vector>

#include "app/options.hpp"
#include "model/time.hpp"
#include "support/environment.hpp"

namespace flaky::app {

enum class ExitCode : std::uint8_t { ok = 0, failed = 1, bad_usage = 2, gate_failed = 3 };

/// As a shell reports a signal.
inline ExitCode interrupted_by(int signal) { return static_cast<ExitCode>(128 + signal); }

/// The world outside, as values.
struct Context {
  Environment environment;
  Timestamp now;
  std::ostream& out;
  /// `out` is a terminal, and `NO_COLOR` is not set.
  bool colour = false;
};

inline constexpr std::size_t kAnyNumber = std::numeric_limits<std::size_t>::max();

struct Command {
  std::string name;
  /// As the help shows them, such as "TEST INPUT...".
  std::string operands;
  std::string summary;
  std::size_t min_operands = 0;
  std::size_t max_operands = kAnyNumber;
  /// The user's test command follows, after `--`.
  bool takes_command = false;
  /// Its name was a possible INPUT of `scan` first, and still is where such a path exists.
  bool yields_to_a_path = false;
  OptionList options;
  std::function<ExitCode(const Options&, const Context&)> run;
};

}  // namespace flaky::app
