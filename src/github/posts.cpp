#include "github/posts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "net/url.hpp"
#include "publish/tally.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::github {
namespace {

json::array newest_issues(Client& client) {
  return json_array(client.get("issues?state=all&sort=created&direction=desc&per_page=100"), "");
}

/// From the API's form of an issue or a pull request.
publish::Post post_from(const json::value& post) {
  const std::string reason = json_text(post, "state_reason");
  const std::string author = json_text(post, "user/login");
  const std::string association = json_text(post, "author_association");
  return {.number = json_integer(post, "number").value_or(0),
          .url = json_text(post, "html_url"),
          .title = json_text(post, "title"),
          .body = replace_all(json_text(post, "body"), "\r\n", "\n"),
          .open = json_text(post, "state") != "closed",
          .closed_at = parse_timestamp(json_text(post, "closed_at")),
          .dismissed = reason == "not_planned" || reason == "duplicate",
          .author = author,
          .by_member = json_text(post, "user/type") == "Bot" || author.ends_with("[bot]") ||
                       association == "OWNER" || association == "MEMBER" ||
                       association == "COLLABORATOR"};
}

json::object fields_of(const publish::PostEdit& changes) {
  json::object fields;
  if (changes.title) fields["title"] = *changes.title;
  if (changes.body) fields["body"] = *changes.body;
  if (changes.open) fields["state"] = *changes.open ? "open" : "closed";
  return fields;
}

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
  client.for_each_page(fmt::format("pulls?state={}&head={}", state, head),
                       [&](const json::array& items) {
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

constexpr std::string_view kWorkflowBot = "github-actions[bot]";

std::string comment_path(std::int64_t id) { return fmt::format("issues/comments/{}", id); }
json::value comment_fields(const std::string& body) { return json::object{{"body", body}}; }

template <class Request>
auto reporting_refusal(const Request& request) {
  try {
    return request();
  } catch (const PermissionError& error) {
    throw publish::CommentRefused{error.what(), error.message};
  }
}

}  // namespace

bool TrustedAuthors::wrote(const publish::Post& post) {
  // A server that names no author leaves nothing to check.
  if (post.by_member || post.author.empty()) return true;
  if (!token_user_) token_user_ = client_.user();
  return post.author == *token_user_;
}

std::vector<publish::Post> RepositoryIssues::list(std::string_view label) {
  std::map<std::int64_t, publish::Post> by_number;
  for (const json::array& items :
       {client_.list("issues?state=all&labels=" + net::url_encode(label)),
        newest_issues(client_)}) {
    for (const json::value& item : items) {
      publish::Post issue = post_from(item);
      if (json_at(item, "pull_request").is_null()) by_number[issue.number] = std::move(issue);
    }
  }
  return transformed(by_number, [](const auto& entry) { return entry.second; });
}

std::int64_t RepositoryIssues::open(const std::string& title, const std::string& body,
                                    std::string_view label) {
  const auto recover = [&]() -> std::optional<json::value> {
    for (const json::value& item : newest_issues(client_)) {
      if (trim(post_from(item).body) == trim(body)) return item;
    }
    return std::nullopt;
  };
  json::object fields{{"title", title}, {"body", body}};
  fields["labels"].emplace_array().emplace_back(label);
  return post_from(client_.create("issues", fields, recover)).number;
}

void RepositoryIssues::edit(std::int64_t number, const publish::PostEdit& changes) {
  json::object fields = fields_of(changes);
  if (changes.open && !*changes.open) fields["state_reason"] = "completed";
  client_.patch(fmt::format("issues/{}", number), fields);
}

std::vector<publish::Proposal> PullRequests::list(std::string_view branch) {
  return transformed(own_pulls(client_, branch, "all"), pull_request_from);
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

OwnComments::OwnComments(Client& client, std::int64_t pull_request)
    : client_{client},
      pull_request_{pull_request},
      path_{fmt::format("issues/{}/comments", pull_request)} {}

std::string OwnComments::own_name(const std::vector<Authored>& marked) {
  const auto wrote_one = [&](std::string_view name) {
    return std::ranges::find(marked, name, &Authored::author) != marked.end();
  };
  if (wrote_one(kWorkflowBot)) return std::string{kWorkflowBot};
  if (!std::ranges::all_of(marked, &Authored::by_a_bot)) {
    if (!token_user_) token_user_ = client_.user();
    if (wrote_one(*token_user_)) return *token_user_;
  }
  // An App's token cannot look up its own name, so assume that a bot's comment with a valid tally
  // is ours.
  const auto by_an_app = std::ranges::find_if(marked, [](const Authored& comment) {
    return comment.by_a_bot() && publish::read_tally_block(comment.body).has_value();
  });
  return by_an_app == marked.end() ? "" : by_an_app->author;
}

std::vector<publish::Comment> OwnComments::list() {
  std::vector<Authored> marked;
  for (const json::value& item : reporting_refusal([&] { return client_.list(path_); })) {
    Authored comment{{json_integer(item, "id").value_or(0), json_text(item, "body")},
                     json_text(item, "user/login")};
    // A deleted account has no name.
    if (comment.body.starts_with(publish::kCommentMarker) && !comment.author.empty()) {
      marked.push_back(std::move(comment));
    }
  }
  const std::string name = own_name(marked);
  std::erase_if(marked, [&](const Authored& comment) { return comment.author != name; });
  std::ranges::sort(marked, {}, &Authored::id);
  // Pages can shift and list a comment twice, which must not be mistaken for a duplicate comment.
  return {marked.begin(), std::ranges::unique(marked, {}, &Authored::id).begin()};
}

void OwnComments::create(const std::string& body) {
  const auto recover = [&]() -> std::optional<json::value> {
    if (list().empty()) return std::nullopt;
    return json::value{};
  };
  reporting_refusal([&] { client_.create(path_, comment_fields(body), recover); });
}

void OwnComments::update(std::int64_t id, const std::string& body,
                         const std::function<std::string()>& rewrite) {
  reporting_refusal([&] {
    try {
      client_.revise(comment_path(id), comment_fields(body),
                     [&] { return comment_fields(rewrite()); });
    } catch (const ApiError& error) {
      if (error.status != 404) throw;
    }
  });
}

void OwnComments::remove(std::int64_t id) {
  reporting_refusal([&] { client_.remove(comment_path(id)); });
}

std::string OwnComments::head_commit() {
  try {
    return json_text(client_.get(fmt::format("pulls/{}", pull_request_)), "head/sha");
  } catch (const Error&) {
    return {};
  }
}

}  // namespace flaky::github
