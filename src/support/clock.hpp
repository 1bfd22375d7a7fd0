#pragma once

#include <chrono>
#include <cstdint>

/// Waiting, for a time or for a socket.
namespace flaky {

/// A monotonic clock that can also sleep, so that tests can fake both. Thread-safe.
class Clock {
 public:
  using duration = std::chrono::steady_clock::duration;
  using time_point = std::chrono::steady_clock::time_point;

  virtual ~Clock() = default;

  [[nodiscard]] virtual time_point now() const = 0;
  /// Returns at once if `time` has passed.
  virtual void sleep_until(time_point time) = 0;
  void sleep_for(duration wait) { sleep_until(now() + wait); }
};

/// The real clock.
Clock& system_clock();

enum class SocketUse : std::uint8_t { read, write };

/// Waits until the socket is ready for `use` or has failed. Returns false on a timeout.
bool wait_for_socket(std::intptr_t socket, SocketUse use, std::chrono::milliseconds wait);

}  // namespace flaky
