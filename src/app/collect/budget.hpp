#pragma once

#include <chrono>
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
  void limit_to(std::uint64_t requests);
  [[nodiscard]] std::uint64_t spent() const { return client_.requests() - start_; }
  [[nodiscard]] std::uint64_t left() const;

  /// Call before each download. It waits where they come faster than GitHub allows in a minute.
  void pace();

 private:
  const github::Client& client_;
  std::uint64_t start_;
  std::uint64_t limit_ = 0;
  std::int64_t reserve_ = 0;

  std::mutex mutex_;
  /// The client's count of requests at each download of the last minute.
  std::deque<std::pair<std::chrono::steady_clock::time_point, std::uint64_t>> recent_;
};

}  // namespace flaky::app::collect
