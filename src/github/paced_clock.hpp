#pragma once

#include <chrono>

#include "github/client.hpp"
#include "support/clock.hpp"

namespace flaky::github {

/// Its waiting counts against the time that the client may wait in all, and ends with that.
class PacedClock final : public Clock {
 public:
  explicit PacedClock(Client& client) : client_{client} {}

  [[nodiscard]] time_point now() const override { return system_clock().now(); }
  void sleep_until(time_point time) override {
    if (time > now()) client_.pause(std::chrono::ceil<std::chrono::milliseconds>(time - now()));
  }

 private:
  Client& client_;
};

}  // namespace flaky::github
