#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/digest.hpp"
#include "net/http.hpp"
#include "support/clock.hpp"

/// A webhook's address is a secret, so nothing here puts any part of it in a message.
namespace flaky::publish {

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
  std::string trouble;
};

/// Tries again only where the service has said that it took nothing.
Delivery deliver(const Digest& digest, const Webhook& webhook, net::Transport& transport,
                 Clock& clock);

}  // namespace flaky::publish
