#include "github/issues.hpp"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "github/token_user.hpp"
#include "net/url.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::github {
namespace {

json::array newest_issues(Client& client) {
  return json_array(client.get("issues?state=all&sort=created&direction=desc&per_page=100"), "");
}

}  // namespace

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

bool TrustedAuthors::wrote(const publish::Post& post) {
  // A server that names no author leaves nothing to check.
  if (post.by_member || post.author.empty()) return true;
  if (!token_user_) token_user_ = token_user(client_);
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
  std::vector<publish::Post> issues;
  issues.reserve(by_number.size());
  for (auto& [number, issue] : by_number) issues.push_back(std::move(issue));
  return issues;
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

}  // namespace flaky::github
