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
  /// The service has it, or may have.
  bool sent = false;
  /// Empty where all went well.
  std::string problem;
};

/// Tries again only where the service has said that it took nothing.
Delivery deliver(const Digest& digest, const Webhook& webhook, net::Transport& transport,
                 Clock& clock);

/// How far each webhook has been told. It holds hashes, and no address.
struct DigestLog {
  /// The CI run and attempt that wrote it.
  std::string run;
  std::uint32_t attempt = 0;
  std::map<std::string, Timestamp> told_until;
  /// The releases from quarantine that it has been told of, or was too late for.
  std::map<std::string, std::set<std::string>> releases;

  /// Blank text is an empty log. Other text that is no log throws an `Error` that names `source`.
  static DigestLog parse(std::string_view text, std::string_view source);
  [[nodiscard]] std::string text() const;
};

struct DigestSource {
  /// For a webhook that the log does not know.
  Timestamp usual_start{};
  Timestamp end{};
  /// What `kEachOwner` stands for.
  std::vector<std::string> owners;
  /// `owner` is empty for all tests.
  std::function<Digest(Timestamp start, const std::string& owner)> digest;
  /// Where it covers just one.
  std::string repository;
};

/// Tells each webhook what has changed since it was last told, if anything has, and notes that in
/// the log. A failure is a warning, and the next digest covers its period. Returns how many went.
std::size_t post_digests(const std::vector<Webhook>& webhooks, const DigestSource& source,
                         DigestLog& log, net::Transport& transport, Clock& clock,
                         std::vector<Warning>& warnings);

}  // namespace flaky::publish
