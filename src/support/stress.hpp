#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "support/environment.hpp"

/// Running a command under pauses or load, with no other tool. Each function gives the words
/// that go before the command: this program and its arguments.
namespace flaky::stress {

inline constexpr std::string_view kWord = "--under";

struct Span {
  std::chrono::milliseconds least;
  std::chrono::milliseconds most;
};

/// All its processes stop together for a `pause`, after each `gap`.
std::vector<std::string> pauses(Span pause, Span gap);
/// At the lowest priority, on cores that are busy two thirds of the time.
std::vector<std::string> load();
/// While two others run `copy` again and again.
std::vector<std::string> beside(const std::vector<std::string>& copy);

/// Takes the arguments and the command, and ends this process with the command's exit status.
[[noreturn]] void run(const std::vector<std::string>& words, const Environment& environment);

}  // namespace flaky::stress
