#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace flaky::diagnose {

/// A place that a trace names.
struct Frame {
  std::string path;
  std::uint32_t line = 0;
};

/// One of the ways in which a test fails.
struct Failure {
  std::string message;
  std::string trace;
  /// Its part of the test's flakes, from 0 to 1.
  double share = 1;

  /// The message and what the trace says, without its frames and the source that it quotes.
  [[nodiscard]] std::string words() const;
  /// Those outside installed packages; distinct and few.
  [[nodiscard]] std::vector<Frame> frames() const;
  /// The function that a pytest trace quotes first; empty for other traces.
  [[nodiscard]] std::string quoted_python() const;
};

/// What the two sides of a failed comparison show, as names of signals: `reordered`,
/// `nearly-equal` and `timestamps`.
std::vector<std::string_view> comparison_signals(std::string_view words);

}  // namespace flaky::diagnose
