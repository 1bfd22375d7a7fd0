#include "app/digests.hpp"

#include <map>
#include <memory>

#include "app/option_keys.hpp"
#include "judge/digest.hpp"

namespace flaky::app {

OptionList digest_options() {
  return {{.name = opt::kWebhook,
           .value = "[OWNER] URL",
           .help = "Post what has changed to this Slack, Teams or other webhook. With an owner "
                   "before it, only that owner's tests; with @*, a message for each owner.",
           .repeatable = true},
          {opt::kWebhookFormat, "FORMAT", "auto", "What to post. With auto, the address tells.",
           opt::kWebhookFormat.words()},
          {opt::kDigestDays, "N", "7",
           "The days that a digest covers. A webhook is told all since its last."}};
}

publish::DigestSource digest_source(Repositories repositories, const judge::Policy& policy,
                                    const Options& options, Timestamp usual_start,
                                    const std::string& url) {
  publish::DigestSource source{usual_start, repositories.front().judgement.window_end};
  if (repositories.size() == 1) source.repository = repositories.front().repository;
  source.owners = overview_of(repositories).owner_names();
  source.digest = [=, old_after = Days{options[opt::kOldAfterDays]},
                   made = std::make_shared<std::map<Timestamp, Digest>>()](
                      Timestamp start, const std::string& owner) {
    const auto [whole, is_new] = made->try_emplace(start);
    if (is_new) whole->second = judge::digest_since(repositories, start, policy, old_after);
    whole->second.url = url;
    return owner.empty() ? whole->second : judge::digest_for(owner, whole->second, repositories);
  };
  return source;
}

}  // namespace flaky::app
