#include "publish/digest_posts.hpp"

#include <fmt/format.h>

#include <set>

#include "crypto/sha256.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace flaky::publish {

DigestLog DigestLog::parse(std::string_view text, std::string_view source) {
  if (trim(text).empty()) return {};
  const json::value value = parse_json(text, source);
  const json::value& times = json_at(value, "told_until");
  if (!times.is_object()) throw Error{fmt::format("{} is not a record of posted digests.", source)};
  DigestLog log{json_text(value, "run"),
                static_cast<std::uint32_t>(json_integer(value, "attempt").value_or(0))};
  for (const auto& entry : times.get_object())
    log.told_until[entry.key()] =
        Timestamp{Timestamp::duration{json_integer(entry.value(), "").value_or(0)}};
  return log;
}

std::string DigestLog::text() const {
  json::object times;
  for (const auto& [key, time] : told_until) times[key] = time.time_since_epoch().count();
  return pretty_json({{"schema", 1}, {"run", run}, {"attempt", attempt}, {"told_until", times}});
}

std::size_t post_digests(const std::vector<Webhook>& webhooks, const DigestSource& source,
                         DigestLog& log, net::Transport& transport, Clock& clock,
                         std::vector<Warning>& warnings) {
  constexpr std::size_t kKeyDigits = 24;
  std::size_t posted = 0;
  std::set<std::string_view> used;
  for (const Webhook& webhook : webhooks) {
    for (const std::string& owner :
         webhook.owner == kEachOwner ? source.owners : std::vector{webhook.owner}) {
      const std::string key = sha256(webhook.url + "\n" + owner).substr(0, kKeyDigits);
      Timestamp& until = log.told_until.try_emplace(key, source.usual_start).first->second;
      if (until >= source.end) continue;
      const Digest digest = source.digest(until, owner);
      Delivery delivery{.sent = true};
      if (!digest.items.empty()) {
        // Slack takes one message a second.
        if (!used.insert(webhook.url).second) clock.sleep_for(std::chrono::seconds{1});
        delivery = deliver(digest, webhook, transport, clock);
        posted += delivery.trouble.empty() ? 1 : 0;
      }
      if (delivery.sent) until = source.end;
      if (!delivery.trouble.empty())
        warnings.push_back({.message = fmt::format("Posting the digest to {} failed. {}",
                                                   webhook.label, delivery.trouble)});
    }
  }
  return posted;
}

}  // namespace flaky::publish
