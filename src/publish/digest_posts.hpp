#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/digest.hpp"
#include "net/http.hpp"
#include "support/clock.hpp"

namespace flaky::publish {

// A webhook's address is a secret, so nothing here puts any part of it in a message.

enum class WebhookFormat : std::uint8_t { by_address, slack, teams, json };

/// Stands for each owner in turn.
inline constexpr std::string_view kEachOwner = "@*";

struct Webhook {
  /// Empty for the digest of all tests.
  std::string owner;
  std::string url;
  /// Never `by_address`.
  WebhookFormat format = WebhookFormat::json;
  /// For messages: "webhook 2".
  std::string label;
};

/// Each line is `ADDRESS` or `OWNER ADDRESS`. A bad one is left out, with a warning.
std::vector<Webhook> parse_webhooks(const std::vector<std::string>& lines, WebhookFormat format,
                                    std::vector<Warning>& warnings);

std::string payload_of(const Digest& digest, WebhookFormat format);

struct Delivery {
  /// The service received the message, or may have.
  bool sent = false;
  /// Empty where all went well.
  std::string problem;
};

/// Retries only after a 429, when the service certainly did not accept the message.
Delivery deliver(const Digest& digest, const Webhook& webhook, net::Transport& transport,
                 Clock& clock);

/// Records what was posted to each webhook. It holds hashes, never URLs.
struct DigestLog {
  /// The CI run and attempt that wrote it.
  std::string run;
  std::uint32_t attempt = 0;
  std::map<std::string, Timestamp> told_until;
  /// For each webhook, the releases from quarantine that were posted, or were too old to post.
  std::map<std::string, std::set<std::string>> releases;

  /// Blank text is an empty log. Other text that is no log throws an `Error` that names `source`.
  static DigestLog parse(std::string_view text, std::string_view source);
  [[nodiscard]] std::string text() const;
};

struct DigestSource {
  /// The start of the period for a webhook that is not in the log.
  Timestamp usual_start{};
  Timestamp end{};
  /// What `kEachOwner` stands for.
  std::vector<std::string> owners;
  /// `owner` is empty for all tests.
  std::function<Digest(Timestamp start, const std::string& owner)> digest;
  /// The repository's name, if the digest covers only one.
  std::string repository;
};

/// Posts to each webhook any changes since its last digest, and updates the log. A failure is a
/// warning, and the next digest covers its period. Returns the number of messages posted.
std::size_t post_digests(const std::vector<Webhook>& webhooks, const DigestSource& source,
                         DigestLog& log, net::Transport& transport, Clock& clock,
                         std::vector<Warning>& warnings);

}  // namespace flaky::publish
