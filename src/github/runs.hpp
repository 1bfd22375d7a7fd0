#pragma once

#include <cstdint>
#include <optional>

#include "collect/run_store.hpp"
#include "github/client.hpp"
#include "model/time.hpp"

namespace flaky::github {

/// The repository's runs, unfiltered, since a filtered list can be days stale.
collect::Pages<collect::RunRecord> list_runs(Client& client);
/// Those of the workflow whose file has this path.
collect::Pages<collect::RunRecord> list_runs_of(Client& client, const std::string& workflow);
/// The name of the job that called this one's reusable workflow; empty where none did.
std::string caller_of_job(Client& client, std::int64_t id);
std::optional<collect::RunRecord> find_run(Client& client, std::int64_t id);
std::optional<Timestamp> attempt_start(Client& client, std::int64_t id, std::uint32_t attempt);

}  // namespace flaky::github
