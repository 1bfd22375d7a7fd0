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
  /// This failure's share of the test's flakes, from 0 to 1.
  double share = 1;

  /// The message and the trace's text, without its frames and quoted source.
  [[nodiscard]] std::string words() const;
  /// The first few distinct frames outside installed packages.
  [[nodiscard]] std::vector<Frame> frames() const;
  /// The function that a pytest trace quotes first; empty for other traces.
  [[nodiscard]] std::string quoted_python() const;
};

/// What the two sides of a failed comparison show, as names of signals: `reordered`,
/// `nearly-equal` and `timestamps`.
std::vector<std::string_view> comparison_signals(std::string_view words);

}  // namespace flaky::diagnose
