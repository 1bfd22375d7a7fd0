#include "app/collect/budget.hpp"

#include <algorithm>
#include <thread>

#include "support/limits.hpp"

namespace flaky::app::collect {

void Budget::limit_to(std::uint64_t requests, std::uint64_t bytes) {
  bytes_left_ = bytes;
  limit_ = requests;
  reserve_ = client_.remaining_quota().value_or(0) / 2;
}

std::uint64_t Budget::left() const {
  const std::uint64_t own = limit_ - std::min(limit_, spent());
  const auto quota = client_.remaining_quota();
  if (!quota) return own;
  return std::min(own, static_cast<std::uint64_t>(std::max<std::int64_t>(*quota - reserve_, 0)));
}

bool Budget::take_bytes(std::uint64_t bytes) {
  if (bytes > bytes_left_) return false;
  bytes_left_ -= bytes;
  return true;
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

ByteGate::Pass::Pass(ByteGate& gate, std::uint64_t bytes) : gate_{gate}, bytes_{bytes} {
  constexpr std::uint64_t kBytesAtOnce = 24 * kMegabyte;
  std::unique_lock lock{gate_.mutex_};
  gate_.room_.wait(
      lock, [&] { return gate_.under_way_ == 0 || gate_.under_way_ + bytes_ <= kBytesAtOnce; });
  gate_.under_way_ += bytes_;
}

ByteGate::Pass::~Pass() {
  const std::lock_guard lock{gate_.mutex_};
  gate_.under_way_ -= bytes_;
  gate_.room_.notify_all();
}

}  // namespace flaky::app::collect
