#include "github/ancestors.hpp"

#include "github/errors.hpp"
#include "model/change_kind.hpp"
#include "net/url.hpp"
#include "support/json.hpp"

namespace flaky::github {
namespace {

/// None where GitHub does not know the commit, or the token may not read it.
std::vector<std::string> ancestors_from(Client& client, const std::string& commit) {
  std::vector<std::string> commits;
  if (commit.empty()) return commits;
  try {
    const json::value list = client.get("commits?per_page=100&sha=" + net::url_encode(commit));
    for (const json::value& item : json_array(list, "")) {
      // A long change may fill the page, and a merge's first parent is its base.
      const bool is_tip = commits.empty();
      commits.push_back(json_text(item, "sha"));
      if (const auto& parents = json_array(item, "parents"); is_tip && !parents.empty())
        commits.push_back(json_text(parents.front(), "sha"));
    }
  } catch (const ApiError& error) {
    if (error.status != 403 && error.status != 404 && error.status != 422) throw;
  }
  std::erase(commits, "");
  return commits;
}

}  // namespace

std::vector<std::string> find_ancestors(Client& client, const Event& event) {
  const bool proposed = is_proposed(event.subject);
  if (!proposed && event.subject.branch == event.default_branch) return {};
  // The payload's base may be older than the one that was merged in and tested.
  std::vector<std::string> commits = ancestors_from(client, event.subject.commit);
  if (!commits.empty() || !proposed || event.base_commit.empty()) return commits;
  commits = ancestors_from(client, event.base_commit);
  return commits.empty() ? std::vector{event.base_commit} : commits;
}

}  // namespace flaky::github
