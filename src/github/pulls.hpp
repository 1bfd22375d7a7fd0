#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "github/client.hpp"
#include "github/issues.hpp"

namespace flaky::github {

struct PullRequest : Issue {
  std::string head_commit;
  std::optional<Timestamp> merged_at;
};

struct PullRequestDraft {
  std::string head;
  std::string base;
  std::string title;
  std::string body;
};

/// The newest hundred from this repository's own `branch`, open or not; newest first.
std::vector<PullRequest> pulls_from(Client& client, std::string_view branch);
/// Opens a draft or, where the plan has no drafts, an ordinary pull request. Nothing where one is
/// open already.
std::optional<PullRequest> open_pull_request(Client& client, const PullRequestDraft& draft);
/// `fields` are any of `title`, `body` and `state`.
PullRequest edit_pull_request(Client& client, std::int64_t number, const json::object& fields);
/// A user, or a team as `org/team`.
void request_review(Client& client, std::int64_t number, std::string_view reviewer);

}  // namespace flaky::github
