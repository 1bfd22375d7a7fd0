#include "github/issues.hpp"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "net/url.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::github {
namespace {

json::array newest_issues(Client& client) {
  return json_array(client.get("issues?state=all&sort=created&direction=desc&per_page=100"), "");
}

}  // namespace

Issue issue_from(const json::value& issue) {
  const std::string author = json_text(issue, "user/login");
  const std::string association = json_text(issue, "author_association");
  return {.number = json_integer(issue, "number").value_or(0),
          .url = json_text(issue, "html_url"),
          .title = json_text(issue, "title"),
          .body = replace_all(json_text(issue, "body"), "\r\n", "\n"),
          .open = json_text(issue, "state") != "closed",
          .closed_at = parse_timestamp(json_text(issue, "closed_at")),
          .state_reason = json_text(issue, "state_reason"),
          .author = author,
          .by_insider = json_text(issue, "user/type") == "Bot" || author.ends_with("[bot]") ||
                        association == "OWNER" || association == "MEMBER" ||
                        association == "COLLABORATOR"};
}

bool Insiders::wrote(const Issue& issue) {
  // A server that names no author leaves nothing to check.
  if (issue.by_insider || issue.author.empty()) return true;
  if (!login_) {
    try {
      login_ = json_text(client_.get("/user"), "login");
    } catch (const QuotaError&) {
      throw;
    } catch (const ApiError& error) {
      if (error.status >= 500) throw;
      login_ = "";
    }
  }
  return issue.author == *login_;
}

std::vector<Issue> issues_to_track(Client& client, std::string_view label) {
  std::map<std::int64_t, Issue> by_number;
  for (const json::array& items :
       {client.list("issues?state=all&labels=" + net::url_encode(label)), newest_issues(client)}) {
    for (const json::value& item : items) {
      Issue issue = issue_from(item);
      if (json_at(item, "pull_request").is_null()) by_number[issue.number] = std::move(issue);
    }
  }
  std::vector<Issue> issues;
  issues.reserve(by_number.size());
  for (auto& [number, issue] : by_number) issues.push_back(std::move(issue));
  return issues;
}

Issue open_issue(Client& client, std::string_view title, std::string_view body,
                 std::string_view label) {
  const auto recover = [&]() -> std::optional<json::value> {
    for (const json::value& item : newest_issues(client)) {
      if (trim(issue_from(item).body) == trim(body)) return item;
    }
    return std::nullopt;
  };
  json::object fields{{"title", title}, {"body", body}};
  fields["labels"].emplace_array().emplace_back(label);
  return issue_from(client.create("issues", fields, recover));
}

void edit_issue(Client& client, std::int64_t number, const json::object& fields) {
  client.patch(fmt::format("issues/{}", number), fields);
}

void add_labels(Client& client, std::int64_t number, const std::vector<std::string>& labels) {
  json::object fields;
  fields["labels"] = json::value_from(labels);
  client.post(fmt::format("issues/{}/labels", number), fields);
}

}  // namespace flaky::github
