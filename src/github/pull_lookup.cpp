#include "github/pull_lookup.hpp"

#include "net/url.hpp"

namespace flaky::github {

std::optional<json::value> find_pull_by_head(Client& client, const PullHead& head) {
  const std::string filter = net::url_encode(head.owner + ":" + head.branch);
  // GitHub ignores a filter that it cannot read, so every field is checked here.
  for (const json::value& pull : client.list("pulls?state=open&head=" + filter)) {
    const std::int64_t repository = json_integer(pull, "head/repo/id").value_or(0);
    if (json_text(pull, "head/sha") == head.commit && json_text(pull, "head/ref") == head.branch &&
        (repository == 0 || head.repository_id == 0 || repository == head.repository_id)) {
      return pull;
    }
  }
  return std::nullopt;
}

std::string pull_head_commit(Client& client, std::int64_t number) {
  return json_text(client.find("pulls/" + std::to_string(number)).value_or(nullptr), "head/sha");
}

}  // namespace flaky::github
