#include "collect/request_budget.hpp"

#include <algorithm>

namespace flaky::collect {

std::uint64_t RequestBudget::left() const {
  const Quota quota = store_.quota();
  const auto spent_here = static_cast<std::int64_t>(quota.sent - start_);
  std::int64_t left = static_cast<std::int64_t>(limit_) - spent_here;
  if (quota.remaining && quota.at_first)
    left = std::min(left, *quota.remaining - *quota.at_first / 2);
  return static_cast<std::uint64_t>(
      std::max<std::int64_t>(left - static_cast<std::int64_t>(held_back_), 0));
}

bool RequestBudget::take_bytes(std::uint64_t bytes) {
  if (bytes > bytes_left_) return false;
  bytes_left_ -= bytes;
  return true;
}

void RequestBudget::pace() {
  const Quota quota = store_.quota();
  if (!quota.remaining) return;
  const std::lock_guard lock{mutex_};
  while (!recent_.empty() && store_.quota().sent - recent_.front().second >= quota.per_minute) {
    clock_.sleep_until(recent_.front().first + std::chrono::minutes{1});
    recent_.pop_front();
  }
  recent_.emplace_back(clock_.now(), store_.quota().sent);
}

}  // namespace flaky::collect
