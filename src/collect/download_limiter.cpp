#include "collect/download_limiter.hpp"

#include "support/limits.hpp"

namespace flaky::collect {

DownloadLimiter::Reservation::Reservation(DownloadLimiter& limiter, std::uint64_t bytes)
    : limiter_{limiter}, bytes_{bytes} {
  constexpr std::uint64_t kBytesAtOnce = 24 * kMegabyte;
  std::unique_lock lock{limiter_.mutex_};
  limiter_.room_.wait(lock, [&] {
    return limiter_.under_way_ == 0 || limiter_.under_way_ + bytes_ <= kBytesAtOnce;
  });
  limiter_.under_way_ += bytes_;
}

DownloadLimiter::Reservation::~Reservation() {
  const std::lock_guard lock{limiter_.mutex_};
  limiter_.under_way_ -= bytes_;
  limiter_.room_.notify_all();
}

}  // namespace flaky::collect
