#include "github/client.hpp"

#include <algorithm>

#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::github {
namespace {

constexpr int kAttemptsAfterFailure = 4;
constexpr int kAttemptsAfterLimit = 6;
/// After this many failures in a row, or this long, assume that GitHub is down and stop retrying.
constexpr int kFailuresOfAnOutage = 16;
constexpr std::chrono::seconds kLengthOfAnOutage{45};
constexpr std::chrono::milliseconds kFirstBackOff{200};
/// GitHub allows 80 writes a minute, so send this many at once and then one a second.
constexpr int kWritesAtOnce = 20;

/// A deep copy. Plain copies share their text, by a reference count that the thread sanitizer
/// cannot see.
QuotaError unshared(const QuotaError& error) { return {error.what(), error.status, error.message}; }

/// Search has a small quota of its own, which says nothing of the rest.
bool concerns_main_quota(const net::Response& response) {
  const std::string resource = response.header("x-ratelimit-resource");
  return resource.empty() || resource == "core";
}

}  // namespace

Pacer::Pacer(Clock& clock, Timestamp now, std::chrono::seconds max_wait)
    : clock_{clock}, started_at_{now}, allowance_{max_wait} {}

void Pacer::admit(bool write) {
  Clock::time_point start;
  {
    const std::lock_guard lock{mutex_};
    if (exhausted_) throw unshared(*exhausted_);
    ++usage_.requests;
    start = std::max(paused_until_, clock_.now());
    if (write && ++writes_ > kWritesAtOnce && allowance_.count() > 0) {
      start = std::max(start, next_write_);
      next_write_ = start + std::chrono::seconds{1};
    }
  }
  clock_.sleep_until(start);
}

void Pacer::observe(const net::Response& response) {
  const auto remaining = parse_integer(response.header("x-ratelimit-remaining"));
  const auto reset = parse_integer(response.header("x-ratelimit-reset")).value_or(0);
  const std::lock_guard lock{mutex_};
  if (response.status < 500) failures_running_ = 0;
  if (!remaining || !concerns_main_quota(response)) return;
  // Replies to concurrent requests come in any order, so keep the lowest count of the hour.
  const bool same_hour = usage_.remaining && reset == quota_reset_;
  usage_.remaining = same_hour ? std::min(*usage_.remaining, *remaining) : *remaining;
  if (!usage_.at_first) usage_.at_first = remaining;
  quota_reset_ = reset;
}

std::chrono::seconds Pacer::demanded_wait(const net::Response& response, int attempt) const {
  using std::chrono::seconds;
  const auto bounded = [](std::int64_t wait) {
    return seconds{std::clamp<std::int64_t>(wait, 0, 86400)};
  };
  if (const auto asked = parse_integer(response.header("retry-after"))) return bounded(*asked);
  const auto reset = parse_integer(response.header("x-ratelimit-reset"));
  if (!reset || *reset < 0 || response.header("x-ratelimit-remaining") != "0") {
    return seconds{60} * (1 << (attempt - 1));
  }
  const Timestamp now =
      parse_timestamp(response.header("date"))
          .value_or(started_at_ + std::chrono::floor<seconds>(clock_.now() - started_));
  return bounded(*reset - std::chrono::floor<seconds>(now).time_since_epoch().count()) + seconds{1};
}

bool Pacer::extend_pause(Clock::duration wait) {
  const Clock::time_point now = clock_.now();
  const Clock::duration added = now + wait - std::max(paused_until_, now);
  if (added > allowance_) return false;
  if (added.count() > 0) {
    allowance_ -= added;
    paused_until_ = now + wait;
  }
  return true;
}

void Pacer::obey(const net::Response& response, int attempt, const QuotaError& error) {
  const std::chrono::seconds wait = demanded_wait(response, attempt);
  const std::lock_guard lock{mutex_};
  if (attempt < kAttemptsAfterLimit && extend_pause(wait)) return;
  if (concerns_main_quota(response)) exhausted_ = unshared(error);
  throw QuotaError{error};
}

bool Pacer::back_off(int attempt) {
  {
    const std::lock_guard lock{mutex_};
    if (++failures_running_ == 1) failing_since_ = clock_.now();
    if (failures_running_ >= kFailuresOfAnOutage ||
        clock_.now() - failing_since_ > kLengthOfAnOutage) {
      return false;
    }
  }
  if (attempt >= kAttemptsAfterFailure) return false;
  pause(kFirstBackOff * (1 << (2 * attempt - 2)));
  return true;
}

void Pacer::pause(std::chrono::milliseconds wait) {
  std::unique_lock lock{mutex_};
  extend_pause(std::min<Clock::duration>(wait, allowance_));
  const Clock::time_point resume = paused_until_;
  lock.unlock();
  clock_.sleep_until(resume);
}

Pacer::Usage Pacer::usage() const {
  const std::lock_guard lock{mutex_};
  return usage_;
}

}  // namespace flaky::github
