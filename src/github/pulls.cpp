#include "github/pulls.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "github/errors.hpp"
#include "net/url.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::github {
namespace {

publish::Proposal pull_request_from(const json::value& pull) {
  return {post_from(pull), json_text(pull, "head/sha"),
          parse_timestamp(json_text(pull, "merged_at"))};
}

/// A fork's branch can have the same name, and a deleted fork has no `repo`.
bool comes_from(const json::value& pull, const Client& client, std::string_view branch) {
  if (json_text(pull, "head/ref") != branch) return false;
  const auto head = json_integer(pull, "head/repo/id");
  const auto base = json_integer(pull, "base/repo/id");
  if (head && base) return head == base;
  const std::string name = json_text(pull, "head/repo/full_name");
  if (!name.empty()) return lowercase(name) == lowercase(client.repository());
  const std::string label = json_text(pull, "head/label");
  return label.empty() || lowercase(label).starts_with(lowercase(client.owner()) + ":");
}

std::vector<json::value> own_pulls(Client& client, std::string_view branch,
                                   std::string_view state) {
  std::vector<json::value> pulls;
  const std::string head = net::url_encode(fmt::format("{}:{}", client.owner(), branch));
  client.for_each_page(fmt::format("pulls?state={}&head={}", state, head), "",
                       [&](const json::array& items, const json::value&) {
                         for (const json::value& pull : items) {
                           if (comes_from(pull, client, branch)) pulls.push_back(pull);
                         }
                         constexpr std::size_t kEnough = 100;
                         return pulls.size() < kEnough;
                       });
  return pulls;
}

std::string advice_on_permission(const std::string& page, const publish::ProposalDraft& draft) {
  return fmt::format(
      "This repository does not let GitHub Actions open pull requests. Turn on \"Allow GitHub "
      "Actions to create and approve pull requests\" under Settings > Actions > General, or give "
      "the step an App's token. The changes are pushed to {0}/tree/{1} and you can open the pull "
      "request yourself at {0}/compare/{2}...{1}?expand=1",
      page, draft.head, net::url_encode_path(draft.base));
}

}  // namespace

std::vector<publish::Proposal> PullRequests::list(std::string_view branch) {
  std::vector<publish::Proposal> pulls;
  for (const json::value& pull : own_pulls(client_, branch, "all"))
    pulls.push_back(pull_request_from(pull));
  std::ranges::sort(pulls, std::greater{}, &publish::Proposal::number);
  return pulls;
}

std::optional<publish::Proposal> PullRequests::open(const publish::ProposalDraft& draft) {
  const auto recover = [&]() -> std::optional<json::value> {
    const auto found = own_pulls(client_, draft.head, "open");
    return found.empty() ? std::nullopt : std::optional{found.front()};
  };
  json::object fields{
      {"title", draft.title}, {"head", draft.head}, {"base", draft.base}, {"body", draft.body}};
  for (bool as_draft = true;; as_draft = false) {
    fields["draft"] = as_draft;
    try {
      return pull_request_from(client_.create("pulls", fields, recover));
    } catch (const ApiError& error) {
      const std::string said = lowercase(error.message);
      if (error.status == 422 && contains(said, "already exists")) return std::nullopt;
      if (error.status == 403 && contains(error.message, "not permitted to"))
        throw PermissionError{advice_on_permission(page_, draft), error.status, error.message};
      if (error.status != 422 || !as_draft || !contains(said, "draft")) throw;
    }
  }
}

publish::Proposal PullRequests::edit(std::int64_t number, const publish::PostEdit& changes) {
  return pull_request_from(client_.patch(fmt::format("pulls/{}", number), fields_of(changes)));
}

void PullRequests::add_labels(std::int64_t number, const std::vector<std::string>& labels) {
  json::object fields;
  fields["labels"] = json::value_from(labels);
  client_.post(fmt::format("issues/{}/labels", number), fields);
}

void PullRequests::request_review(std::int64_t number, std::string_view reviewer) {
  const auto slash = reviewer.find('/');
  const bool team = slash != std::string_view::npos;
  json::object fields;
  fields[team ? "team_reviewers" : "reviewers"].emplace_array().emplace_back(
      team ? reviewer.substr(slash + 1) : reviewer);
  try {
    client_.post(fmt::format("pulls/{}/requested_reviewers", number), fields);
  } catch (const ApiError& error) {
    if (!team || error.status != 422) throw;
    throw Error{fmt::format(
        "{} The workflow's own token cannot see teams: name people, or give the step a token that "
        "may read the organisation's members.",
        error.what())};
  }
}

}  // namespace flaky::github
