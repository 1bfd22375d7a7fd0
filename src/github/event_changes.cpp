#include "github/event.hpp"

#include <fmt/format.h>

#include "model/run.hpp"
#include "net/url.hpp"

namespace flaky::github {
namespace {

struct ChangeList {
  /// As the API describes each.
  json::array files;
  /// GitHub lists no more than this.
  std::size_t cap = 1;
};

ChangeList pull_request_changes(Client& client, std::int64_t number) {
  return {.files = client.list(fmt::format("pulls/{}/files", number)), .cap = 3000};
}

/// What `head` changed since it left `base`. Either may be a branch or a commit.
ChangeList compared_changes(Client& client, std::string_view base, std::string_view head) {
  const json::value reply = client.get(
      fmt::format("compare/{}...{}", net::url_encode_path(base), net::url_encode_path(head)));
  return {.files = json_array(reply, "files"), .cap = 300};
}

ChangeList of_pull_request(Client& client, const Event& event) {
  try {
    return pull_request_changes(client, *event.subject.pull_request);
  } catch (const ApiError& error) {
    // A token without `pull-requests: read` may still compare commits.
    if ((error.status != 403 && error.status != 404) || event.base_commit.empty()) throw;
    return compared_changes(client, event.base_commit, event.subject.head_commit);
  }
}

ChangeList of_push(Client& client, const Event& event) {
  const std::string& base =
      event.subject.branch == event.default_branch ? event.base_commit : event.default_branch;
  if (base.empty() || event.subject.branch.starts_with("refs/")) return {};
  try {
    return compared_changes(client, base, event.subject.commit);
  } catch (const ApiError& error) {
    if (error.status != 404 || event.subject.branch != event.default_branch) throw;
    return {};  // After a force push there is nothing to compare with.
  }
}

ChangeList of_merge_group(Client& client, const Event& event) {
  try {
    return compared_changes(client,
                            event.base_commit.empty() ? event.base_branch : event.base_commit,
                            event.subject.commit);
  } catch (const ApiError& error) {
    // A group adds one pull request to its base.
    const auto number = queued_pull_request(event.subject.branch);
    if (error.status != 404 || !number) throw;
    return pull_request_changes(client, *number);
  }
}

ChangeList of_subject(Client& client, const Event& event) {
  const RunInfo& subject = event.subject;
  if (subject.pull_request) return of_pull_request(client, event);
  if (!is_proposed(subject)) return of_push(client, event);
  if (change_kind(subject) == ChangeKind::merge_group) return of_merge_group(client, event);
  throw Error{"The run's pull request was not found."};
}

source::ChangedFiles in_checkout(const ChangeList& list, source::SourceTree& checkout) {
  source::ChangedFiles files;
  for (const json::value& file : list.files) {
    const std::string path = json_text(file, "filename");
    const std::string status = json_text(file, "status");
    const bool only_moved = status == "renamed" && json_integer(file, "changes") == 0;
    const auto text = checkout.read(path);
    // A binary file or a very large change has no patch.
    source::ChangedLines& changed = files[path] =
        source::changed_lines(json_text(file, "patch"), text.value_or(""));
    changed.whole_file = (changed.whole_file && !only_moved) || !text;
    changed.is_deleted = status == "removed";
    changed.previous_path = json_text(file, "previous_filename");
  }
  return files;
}

/// None where GitHub does not know the commit, or the token may not read it.
std::vector<std::string> ancestors_from(Client& client, const std::string& commit) {
  if (commit.empty()) return {};
  const auto list =
      client.find("commits?per_page=100&sha=" + net::url_encode(commit), {403, 404, 422});
  if (!list) return {};
  std::vector<std::string> commits;
  for (const json::value& item : json_array(*list, "")) {
    // Add the tip's first parent, a merge's base, since a long change may push it off the page.
    const bool is_tip = commits.empty();
    commits.push_back(json_text(item, "sha"));
    if (const auto& parents = json_array(item, "parents"); is_tip && !parents.empty())
      commits.push_back(json_text(parents.front(), "sha"));
  }
  std::erase(commits, "");
  return commits;
}

}  // namespace

source::ChangedFiles read_changes(Client& client, const Event& event,
                                  source::SourceTree& checkout) {
  const auto list = of_subject(client, event);
  if (list.files.size() >= list.cap) throw Error{"The change has more files than GitHub lists."};
  return in_checkout(list, checkout);
}

std::optional<source::ChangedFiles> read_changes_between(Client& client, std::string_view before,
                                                         std::string_view after,
                                                         source::SourceTree& checkout) {
  try {
    return in_checkout(compared_changes(client, before, after), checkout);
  } catch (const ApiError& error) {
    if (error.status != 404) throw;
    return std::nullopt;
  }
}

std::vector<std::string> find_ancestors(Client& client, const Event& event) {
  const bool proposed = is_proposed(event.subject);
  if (!proposed && event.subject.branch == event.default_branch) return {};
  // Prefer the tested commit, since the payload's base may be older than the one merged in.
  std::vector<std::string> commits = ancestors_from(client, event.subject.commit);
  if (!commits.empty() || !proposed || event.base_commit.empty()) return commits;
  commits = ancestors_from(client, event.base_commit);
  return commits.empty() ? std::vector{event.base_commit} : commits;
}

}  // namespace flaky::github
