#include "publish/digest_posts.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "crypto/crypto.hpp"
#include "net/url.hpp"
#include "render/digest.hpp"
#include "support/json_record.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::publish {
namespace {

WebhookFormat format_for(const net::Url& url) {
  static const RE2 slack{R"(hooks\.slack(-gov)?\.com)"};
  static const RE2 teams{R"(.+\.(webhook\.office\.com|logic\.azure\.com|api\.powerplatform\.com))"};
  if (RE2::FullMatch(url.host, slack) && url.target.starts_with("/services/"))
    return WebhookFormat::slack;
  return RE2::FullMatch(url.host, teams) ? WebhookFormat::teams : WebhookFormat::json;
}

std::optional<net::Url> usable_address(const std::string& text) {
  try {
    net::Url url = net::parse_url(text);
    if (url.confidential() && url.credentials.empty()) return url;
  } catch (const Error&) {  // Drop the message, which quotes the secret URL.
  }
  return std::nullopt;
}

Delivery judge_reply(const net::Response& reply) {
  // Teams' older connectors answer 200, and report a refusal in the body.
  static const RE2 hidden_refusal{R"(returned HTTP error (\d+))"};
  static const RE2 slack_reason{"[a-z]+(?:_[a-z]+){1,5}"};
  int status = reply.status;
  RE2::PartialMatch(reply.body, hidden_refusal, &status);
  if (status / 100 == 2) return {.sent = true};
  return {.problem = fmt::format(
              "It answered {}{}. Check the address, and that the webhook still exists.", status,
              RE2::FullMatch(reply.body, slack_reason) ? " (" + reply.body + ")" : "")};
}

struct StoredLog {
  static void fields(auto& field, DigestLog& log) {
    int schema = 1;
    field("schema", schema);
    field("run", log.run);
    field("attempt", log.attempt);
    field("told_until", log.told_until);
    field("releases", log.releases);
  }
  static json::value write(Timestamp time) { return time.time_since_epoch().count(); }
  static bool read(const json::value& value, Timestamp& time) {
    time = Timestamp{Timestamp::duration{json_integer(value, "").value_or(0)}};
    return true;
  }
};

std::string key_of(const std::vector<std::string>& parts) {
  constexpr std::size_t kKeyDigits = 24;
  return sha256(join(parts, "\n")).substr(0, kKeyDigits);
}

/// Keeps only the releases not in `told` in the digest. Returns `told` plus the new releases.
std::set<std::string> choose_releases(Digest& digest, const std::set<std::string>* told) {
  constexpr Days kLongestWaitForMerge{60};
  const Timestamp earliest = told != nullptr ? digest.start - kLongestWaitForMerge : digest.start;
  std::set<std::string> all = told != nullptr ? *told : std::set<std::string>{};
  digest.choose_releases([&](const DigestItem& item) {
    const Timestamp date = item.released.value_or(Timestamp{});
    return all.insert(key_of({item.repository, item.test, format_date(date)})).second &&
           date > earliest;
  });
  return all;
}

}  // namespace

std::vector<Webhook> parse_webhooks(const std::vector<std::string>& lines, WebhookFormat format,
                                    std::vector<Warning>& warnings) {
  static const RE2 shape{R"(\s*(?:([^\s:]+):?\s+)?(\S+)\s*)"};
  std::vector<Webhook> webhooks;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    Webhook webhook{.label = lines.size() == 1 ? "the webhook" : fmt::format("webhook {}", at + 1)};
    const auto url = RE2::FullMatch(lines[at], shape, &webhook.owner, &webhook.url)
                         ? usable_address(webhook.url)
                         : std::nullopt;
    if (!url) {
      warnings.push_back(
          {.message = fmt::format(
               "No digest goes to {}. Write it as an https address with no password in it, or as "
               "an owner, a space and such an address. If it comes from a secret, check that the "
               "secret is set.",
               webhook.label)});
      continue;
    }
    webhook.format = format == WebhookFormat::by_address ? format_for(*url) : format;
    webhooks.push_back(std::move(webhook));
  }
  return webhooks;
}

std::string payload_of(const Digest& digest, WebhookFormat format) {
  if (format == WebhookFormat::slack) return json::serialize(render::slack_message(digest));
  if (format == WebhookFormat::teams) return json::serialize(render::teams_message(digest));
  return pretty_json(render::digest_json(digest));
}

Delivery deliver(const Digest& digest, const Webhook& webhook, net::Transport& transport,
                 Clock& clock) {
  constexpr int kTooManyRequests = 429;
  constexpr std::int64_t kMostSeconds = 30;
  const net::Request request{.method = "POST",
                             .url = webhook.url,
                             .headers = {{"Content-Type", "application/json; charset=utf-8"}},
                             .body = payload_of(digest, webhook.format),
                             .max_response_bytes = 1 << 20};
  try {
    net::Response reply = transport.send(request);
    if (reply.status == kTooManyRequests) {
      const std::int64_t wait = parse_integer(reply.header("Retry-After")).value_or(1);
      clock.sleep_for(std::chrono::seconds{std::clamp<std::int64_t>(wait, 0, kMostSeconds)});
      reply = transport.send(request);
    }
    return judge_reply(reply);
  } catch (const net::TransportError& error) {  // Do not show its message, which names the host.
    if (error.status != 0) return judge_reply({.status = error.status});
    if (error.kind == net::TransportError::Kind::interrupted)
      return {true, "No answer came. It may have arrived, so it will not be sent again."};
    return {false, "Its server could not be reached, or its certificate is not trusted."};
  }
}

DigestLog DigestLog::parse(std::string_view text, std::string_view source) {
  if (trim(text).empty()) return {};
  const json::value value = parse_json(text, source);
  if (!json_at(value, "told_until").is_object())
    throw Error{fmt::format("{} is not a record of posted digests.", source)};
  return from_json<StoredLog, DigestLog>(value);
}

std::string DigestLog::text() const { return pretty_json(to_json<StoredLog>(*this)); }

std::size_t post_digests(const std::vector<Webhook>& webhooks, const DigestSource& source,
                         DigestLog& log, net::Transport& transport, Clock& clock,
                         std::vector<Warning>& warnings) {
  std::size_t posted = 0;
  std::set<std::string_view> used;
  for (const Webhook& webhook : webhooks) {
    for (const std::string& owner :
         webhook.owner == kEachOwner ? source.owners : std::vector{webhook.owner}) {
      const std::string key = key_of({webhook.url, owner, source.repository});
      Timestamp& until = log.told_until.try_emplace(key, source.usual_start).first->second;
      if (until >= source.end) continue;
      Digest digest = source.digest(until, owner);
      const auto told = log.releases.find(key);
      std::set<std::string> releases =
          choose_releases(digest, told == log.releases.end() ? nullptr : &told->second);
      Delivery delivery{.sent = true};
      if (!digest.items.empty()) {
        // Slack takes one message a second.
        if (!used.insert(webhook.url).second) clock.sleep_for(std::chrono::seconds{1});
        delivery = deliver(digest, webhook, transport, clock);
        posted += delivery.problem.empty() ? 1 : 0;
      }
      if (delivery.sent) {
        until = source.end;
        log.releases[key] = std::move(releases);
      }
      if (!delivery.problem.empty())
        warnings.push_back({.message = fmt::format("Posting the digest to {} failed. {}",
                                                   webhook.label, delivery.problem)});
    }
  }
  return posted;
}

}  // namespace flaky::publish
