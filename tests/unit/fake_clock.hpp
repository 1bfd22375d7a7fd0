#pragma once

#include <algorithm>
#include <mutex>

#include "support/clock.hpp"

namespace flaky {

/// Time passes only by sleeping, which returns at once.
class FakeClock final : public Clock {
 public:
  [[nodiscard]] time_point now() const override {
    const std::lock_guard lock{mutex_};
    return now_;
  }
  void sleep_until(time_point time) override {
    const std::lock_guard lock{mutex_};
    now_ = std::max(now_, time);
  }

  /// Since the clock was made.
  [[nodiscard]] std::chrono::milliseconds elapsed() const {
    return std::chrono::floor<std::chrono::milliseconds>(now() - kStart);
  }

 private:
  /// Later than a time that was never set, as on a real clock.
  static constexpr time_point kStart{std::chrono::hours{1}};

  mutable std::mutex mutex_;
  time_point now_ = kStart;
};

}  // namespace flaky
