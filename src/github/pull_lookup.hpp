#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "github/client.hpp"

namespace flaky::github {

struct PullHead {
  std::string owner;
  std::string branch;
  std::string commit;
  /// 0 when unknown.
  std::int64_t repository_id = 0;
};

/// The open pull request from this branch of this repository, while it is at this commit.
std::optional<json::value> find_pull_by_head(Client& client, const PullHead& head);

/// The commit that a pull request is at now; empty where there is no such pull request.
std::string pull_head_commit(Client& client, std::int64_t number);

}  // namespace flaky::github
