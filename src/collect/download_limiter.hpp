#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace flaky::collect {

/// Keeps the downloads that are under way within what fits in memory once unpacked. One that is
/// larger goes alone.
class DownloadLimiter {
 public:
  class Reservation {
   public:
    /// Waits for room.
    Reservation(DownloadLimiter& limiter, std::uint64_t bytes);
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation();

   private:
    DownloadLimiter& limiter_;
    std::uint64_t bytes_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable room_;
  std::uint64_t under_way_ = 0;
};

}  // namespace flaky::collect
