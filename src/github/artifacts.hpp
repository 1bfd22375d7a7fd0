#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "collect/run_store.hpp"
#include "github/client.hpp"

namespace flaky::github {

// GitHub promises no order, but tends to list the newest first.
collect::Pages<collect::Artifact> list_artifacts(Client& client);
collect::Pages<collect::Artifact> list_artifacts_named(Client& client, std::string_view name);
collect::Pages<collect::Artifact> list_artifacts_of(Client& client, std::int64_t run_id);

/// A zip, or the bare file where it was uploaded so. Nothing where the artifact is gone.
std::optional<std::string> download_artifact(Client& client, std::int64_t id,
                                             std::uint64_t max_bytes);

}  // namespace flaky::github
