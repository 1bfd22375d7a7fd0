#pragma once

#include <cstdint>
#include <optional>

#include "collect/run_store.hpp"
#include "github/client.hpp"
#include "model/time.hpp"

namespace flaky::github {

/// The repository's runs, unfiltered, since a filtered list can be days stale.
collect::Pages<collect::RunRecord> list_runs(Client& client);
std::optional<collect::RunRecord> find_run(Client& client, std::int64_t id);
std::optional<Timestamp> attempt_start(Client& client, std::int64_t id, std::uint32_t attempt);

}  // namespace flaky::github
