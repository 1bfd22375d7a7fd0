#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <utility>

#include "collect/run_store.hpp"
#include "support/clock.hpp"

namespace flaky::collect {

/// The requests that may still go on earlier runs. The quota is the whole repository's, so half of
/// what was left at the start is never touched, even when other jobs do the spending.
class RequestBudget {
 public:
  /// Counts from now on.
  RequestBudget(const RunStore& store, Clock& clock, std::uint64_t requests, std::uint64_t bytes)
      : store_{store},
        clock_{clock},
        start_{store.quota().sent},
        limit_{requests},
        bytes_left_{bytes} {}

  /// Keeps so many of those that are left for later; 0 gives them back.
  void hold_back(std::uint64_t requests) { held_back_ = requests; }

  [[nodiscard]] std::uint64_t spent() const { return store_.quota().sent - start_; }
  [[nodiscard]] std::uint64_t left() const;

  /// Sets aside that many bytes for a download, if they are left. Artifacts with videos or traces
  /// beside their reports would otherwise keep a step busy for hours.
  bool take_bytes(std::uint64_t bytes);

  /// Call before each download. It waits where they come faster than the store allows in a minute.
  void pace();

 private:
  const RunStore& store_;
  Clock& clock_;
  std::uint64_t start_;
  std::uint64_t limit_;
  std::uint64_t bytes_left_;
  std::uint64_t held_back_ = 0;

  std::mutex mutex_;
  /// The count of requests at each download of the last minute.
  std::deque<std::pair<Clock::time_point, std::uint64_t>> recent_;
};

}  // namespace flaky::collect
