#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "support/environment.hpp"

/// Runs a command under pauses or CPU load, with no external tool. Each function returns a prefix
/// for the command: this executable and its arguments.
namespace flaky::stress {

inline constexpr std::string_view kWord = "--under";

struct Span {
  std::chrono::milliseconds least;
  std::chrono::milliseconds most;
};

/// Suspends all of the command's processes for a `pause` after each `gap`.
std::vector<std::string> pauses(Span pause, Span gap);
/// Runs the command at the lowest priority, on cores that are busy two thirds of the time.
std::vector<std::string> load();
/// Runs the command while two threads run `copy` in a loop.
std::vector<std::string> beside(const std::vector<std::string>& copy);

/// Runs the prefixed command in `words`, then exits this process with the command's status.
[[noreturn]] void run(const std::vector<std::string>& words, const Environment& environment);

}  // namespace flaky::stress
