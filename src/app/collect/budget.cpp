#include "app/collect/budget.hpp"

#include <algorithm>
#include <thread>

namespace flaky::app::collect {

void Budget::limit_to(std::uint64_t requests) {
  limit_ = requests;
  reserve_ = client_.remaining_quota().value_or(0) / 2;
}

std::uint64_t Budget::left() const {
  const std::uint64_t own = limit_ - std::min(limit_, spent());
  const auto quota = client_.remaining_quota();
  if (!quota) return own;
  return std::min(own, static_cast<std::uint64_t>(std::max<std::int64_t>(*quota - reserve_, 0)));
}

void Budget::pace() {
  constexpr std::uint64_t kRequestsAMinute = 800;  // GitHub allows 900.
  if (!client_.remaining_quota()) return;
  const std::lock_guard lock{mutex_};
  while (!recent_.empty() && client_.requests() - recent_.front().second >= kRequestsAMinute) {
    std::this_thread::sleep_until(recent_.front().first + std::chrono::minutes{1});
    recent_.pop_front();
  }
  recent_.emplace_back(std::chrono::steady_clock::now(), client_.requests());
}

}  // namespace flaky::app::collect
