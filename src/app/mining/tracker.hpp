#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "github/client.hpp"
#include "mining/report.hpp"

namespace flaky::app::mining {

struct Tracker {
  std::vector<flaky::mining::Report> reports;
  /// Why some reports may be missing; empty where none is.
  std::string gap;
};

/// Brings the copy in `cache_file`, which may be empty, up to date. It stops once the client has
/// made `max_requests`, and the next call goes on from there.
Tracker read_tracker(github::Client& client, const std::filesystem::path& cache_file,
                     std::uint64_t max_requests);

/// Without a cache, in at most `max_requests`: what was updated last and then, if there is more,
/// the open reports.
Tracker sample_tracker(github::Client& client, std::uint64_t max_requests);

}  // namespace flaky::app::mining
