#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "mining/issue_tracker.hpp"

namespace flaky::mining {

struct TrackerReading {
  std::vector<Report> reports;
  /// Why some reports may be missing; empty where none is.
  std::string gap;
};

/// Brings the copy in `cache_file`, which may be empty, up to date. It stops once the tracker has
/// made `max_requests`, and the next call goes on from there.
TrackerReading read_tracker(IssueTracker& tracker, const std::filesystem::path& cache_file,
                            std::uint64_t max_requests);

/// Without a cache, in at most `max_requests`: what was updated last and then, if there is more,
/// the open reports.
TrackerReading sample_tracker(IssueTracker& tracker, std::uint64_t max_requests);

}  // namespace flaky::mining
