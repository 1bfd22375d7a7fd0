#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "model/time.hpp"
#include "net/http.hpp"
#include "support/clock.hpp"
#include "support/error.hpp"
#include "support/json.hpp"

namespace flaky::github {

/// GitHub answered, and not with success. No answer at all is a `net::TransportError`.
class ApiError : public Error {
 public:
  ApiError(const std::string& what, int http_status, std::string github_message)
      : Error{what}, status{http_status}, message{std::move(github_message)} {}

  int status;
  /// GitHub's own words: its `message`, then those in `errors`.
  std::string message;
};

/// The token may not do this. `what()` names the line to add under `permissions:`.
class PermissionError : public ApiError {
 public:
  using ApiError::ApiError;
};

/// A rate limit that would take too long to wait out. Later requests fail at once, in the same way.
class QuotaError : public ApiError {
 public:
  using ApiError::ApiError;
};

/// A write was asked of a client that only reads.
class DryRunError : public Error {
 public:
  using Error::Error;
};

// These interpret a failed reply. `path` has the form that `Client` takes.
bool is_rate_limit(const net::Response& response);
QuotaError quota_error(const net::Response& response);

/// Throws the fitting error, with a message that says what to do.
[[noreturn]] void throw_refusal(std::string_view method, std::string_view path,
                                const net::Response& response);

/// Decides when the next request may go. One pause holds back every thread, and counts once against
/// the time that a client may wait in all.
class Pacer {
 public:
  struct Usage {
    /// Sent to the API so far, retries included.
    std::uint64_t requests = 0;
    /// The hourly quota left at the newest and at the first reply. Unset if there is no limit.
    std::optional<std::int64_t> remaining;
    std::optional<std::int64_t> at_first;
  };

  /// `clock` must outlive the pacer.
  Pacer(Clock& clock, Timestamp now, std::chrono::seconds max_wait);

  /// Blocks until an API request may go, and counts it. Throws once the quota is spent.
  void admit(bool write);
  /// Notes what an API reply says of the quota.
  void observe(const net::Response& response);

  /// Holds requests back for as long as a rate limit asks, or throws `error` if that is too long.
  void obey(const net::Response& response, int attempt, const QuotaError& error);
  /// Pauses after a failed attempt, and returns whether to try again.
  bool back_off(int attempt);
  /// Sleeps for `wait`, or for what is left of `max_wait`.
  void pause(std::chrono::milliseconds wait);

  [[nodiscard]] Usage usage() const;

 private:
  [[nodiscard]] std::chrono::seconds demanded_wait(const net::Response& response,
                                                   int attempt) const;
  bool extend_pause(Clock::duration wait);

  Clock& clock_;
  const Timestamp started_at_;
  const Clock::time_point started_ = clock_.now();

  mutable std::mutex mutex_;
  Clock::duration allowance_;
  Clock::time_point paused_until_;
  Clock::time_point next_write_;
  Clock::time_point failing_since_;
  int writes_ = 0;
  int failures_running_ = 0;
  std::int64_t quota_reset_ = 0;
  std::optional<QuotaError> exhausted_;
  Usage usage_;
};

struct ClientSettings {
  std::string api_url = "https://api.github.com";
  /// OWNER/REPO.
  std::string repository;
  /// May be empty for a public repository.
  std::string token;
  /// Refuse every write with a `DryRunError`.
  bool dry_run = false;
  /// The time when the client is made.
  Timestamp now{};
  /// How long a request may go without progress. GitHub itself gives up after ten seconds.
  std::chrono::seconds timeout{15};
  /// How long the client may pause in all, for rate limits and between retries.
  std::chrono::seconds max_wait{120};
  /// Times the pauses. Never null.
  Clock* clock = &system_clock();
};

/// GitHub's REST API for one repository. Safe to share between threads.
///
/// A `path` is encoded already (net/url.hpp) and may hold a query. It is relative to the
/// repository ("actions/artifacts?name=x", or "" for the repository itself) unless it starts with
/// '/' ("/search/issues?q=x").
///
/// Rate limits are waited out, and server errors and broken connections retried. What remains is
/// thrown as one of the errors above or as a `net::TransportError`.
class Client {
 public:
  /// Looks for what a POST would have made, after its answer was lost.
  using Recovery = std::function<std::optional<json::value>()>;
  /// Returns whether to read the next page.
  using PageVisitor = std::function<bool(const json::array& items)>;

  Client(net::Transport& transport, ClientSettings settings);

  json::value get(std::string_view path);
  /// Like `get`, but returns nothing for a status in `absent`.
  std::optional<json::value> find(std::string_view path, std::initializer_list<int> absent = {404});
  /// Follows the redirect to storage, without the token, and asks anew for a link that has lapsed.
  /// A file that is gone is an `ApiError` with status 404 or 410.
  std::string download(std::string_view path, std::uint64_t max_bytes);

  /// Follows `Link` headers, at 100 items a page unless `path` has a `per_page`.
  void for_each_page(std::string_view path, const PageVisitor& visit);
  /// The items of every page.
  json::array list(std::string_view path);

  /// Makes something that must not exist twice. Where the request may have taken effect, it is
  /// repeated only after `recover` has found nothing; without `recover`, not at all.
  json::value create(std::string_view path, const json::value& body, const Recovery& recover = {});
  /// A POST that does no harm when repeated, such as that of a blob, a tree or an issue's labels.
  json::value post(std::string_view path, const json::value& body);
  json::value patch(std::string_view path, const json::value& body);
  /// A PATCH whose body depends on an earlier read. Each retry gets a new body from `rewrite`, so
  /// that it does not undo what others wrote meanwhile.
  void revise(std::string_view path, const json::value& body,
              const std::function<json::value()>& rewrite);
  /// What is gone already counts as deleted.
  void remove(std::string_view path);

  /// Sends an idempotent request to another service, such as artifact storage. It is retried like
  /// the rest, but has no token, and the reply is returned whatever its status. Sets `repeated` if
  /// it was sent more than once.
  net::Response send_elsewhere(net::Request request, bool* repeated = nullptr);

  /// The token's user; empty for a workflow's or an App's token, which has none.
  std::string user();

  /// Sleeps this long, or for what is left of `max_wait`.
  void pause(std::chrono::milliseconds wait);

  [[nodiscard]] const std::string& repository() const { return settings_.repository; }
  [[nodiscard]] std::string owner() const;
  [[nodiscard]] bool dry_run() const { return settings_.dry_run; }
  [[nodiscard]] Pacer::Usage usage() const { return pacer_.usage(); }
  [[nodiscard]] std::uint64_t requests() const { return usage().requests; }

 private:
  struct Call;

  [[nodiscard]] std::string url_of(std::string_view path) const;
  [[nodiscard]] net::Request request_for(const Call& call, const std::string& url) const;
  net::Response attempt(const Call& call, bool& left_api);
  net::Response perform(Call call);

  net::Transport& transport_;
  ClientSettings settings_;
  std::string api_origin_;
  Pacer pacer_;
};

/// A clock whose sleeps count against the client's `max_wait`, and stop once that is spent.
class PacedClock final : public Clock {
 public:
  explicit PacedClock(Client& client) : client_{client} {}

  [[nodiscard]] time_point now() const override { return system_clock().now(); }
  void sleep_until(time_point time) override {
    if (time > now()) client_.pause(std::chrono::ceil<std::chrono::milliseconds>(time - now()));
  }

 private:
  Client& client_;
};

}  // namespace flaky::github
