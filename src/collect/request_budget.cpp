#include "collect/request_budget.hpp"

#include <algorithm>

namespace flaky::collect {

void RequestBudget::limit_to(std::uint64_t requests, std::uint64_t bytes) {
  bytes_left_ = bytes;
  limit_ = requests;
  reserve_ = store_.quota().remaining.value_or(0) / 2;
}

std::uint64_t RequestBudget::left() const {
  const std::uint64_t own = limit_ - std::min(limit_, spent());
  const auto quota = store_.quota().remaining;
  if (!quota) return own;
  return std::min(own, static_cast<std::uint64_t>(std::max<std::int64_t>(*quota - reserve_, 0)));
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
