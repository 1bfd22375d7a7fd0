#pragma once

#include <cstdint>

namespace flaky::quarantine {

/// A test's clean runs in a row, weighed against the rate at which it used to fail.
struct Streak {
  std::uint32_t clean_runs = 0;
  /// The old rate. With no `old_runs`, none was measured and a low one is assumed.
  std::uint32_t old_failures = 0;
  std::uint32_t old_runs = 0;
  /// It was released before and came back, so it is held to a stricter bar.
  bool relapsed = false;

  [[nodiscard]] double old_rate() const;
  /// That a test which still fails at the old rate has such a streak.
  [[nodiscard]] double chance() const;
  /// The highest `chance` that allows a release.
  [[nodiscard]] double bar() const;
  [[nodiscard]] std::uint32_t runs_needed() const;
  [[nodiscard]] bool convincing() const { return clean_runs >= runs_needed(); }
};

}  // namespace flaky::quarantine
