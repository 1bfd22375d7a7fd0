#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <utility>

#include "github/client.hpp"

namespace flaky::app::collect {

/// The requests that may still go on earlier runs. The quota is the whole repository's, so half of
/// what was left at the start is never touched, even when other jobs do the spending.
class Budget {
 public:
  /// Counts from now on.
  explicit Budget(const github::Client& client) : client_{client}, start_{client.requests()} {}

  /// Expects the client to have had a reply, which tells the quota.
  void limit_to(std::uint64_t requests, std::uint64_t bytes);
  [[nodiscard]] std::uint64_t spent() const { return client_.requests() - start_; }
  [[nodiscard]] std::uint64_t left() const;

  /// Sets aside that many bytes for a download, if they are left. Artifacts with videos or traces
  /// beside their reports would otherwise keep a step busy for hours.
  bool take_bytes(std::uint64_t bytes);

  /// Call before each download. It waits where they come faster than GitHub allows in a minute.
  void pace();

 private:
  const github::Client& client_;
  std::uint64_t start_;
  std::uint64_t limit_ = 0;
  std::int64_t reserve_ = 0;
  std::uint64_t bytes_left_ = 0;

  std::mutex mutex_;
  /// The client's count of requests at each download of the last minute.
  std::deque<std::pair<std::chrono::steady_clock::time_point, std::uint64_t>> recent_;
};

/// Keeps the downloads that are under way within what fits in memory once unpacked. One that is
/// larger goes alone.
class ByteGate {
 public:
  class Pass {
   public:
    /// Waits for room.
    Pass(ByteGate& gate, std::uint64_t bytes);
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;
    ~Pass();

   private:
    ByteGate& gate_;
    std::uint64_t bytes_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable room_;
  std::uint64_t under_way_ = 0;
};

}  // namespace flaky::app::collect
