#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "github/paged.hpp"
#include "model/time.hpp"

namespace flaky::github {

/// Text that GitHub leaves out is empty.
struct WorkflowRun {
  std::int64_t id = 0;
  /// The latest.
  std::uint32_t attempt = 1;
  /// The workflow file's path.
  std::string workflow;
  std::string event;
  std::string branch;
  /// For a pull request its head, which is not the commit that was tested.
  std::string head_commit;
  /// Only while the pull request is open.
  std::optional<std::int64_t> pull_request;
  /// Whether the code is a fork's, where GitHub tells.
  std::optional<bool> fork;
  /// When the first attempt began, and the latest.
  std::optional<Timestamp> created_at;
  std::optional<Timestamp> started_at;
};

/// The repository's runs, unfiltered, since a filtered list can be days stale.
PagedList list_runs(Client& client);
std::vector<WorkflowRun> next_runs(PagedList& list);

std::optional<WorkflowRun> find_run(Client& client, std::int64_t id);
std::optional<Timestamp> attempt_start(Client& client, std::int64_t id, std::uint32_t attempt);

}  // namespace flaky::github
