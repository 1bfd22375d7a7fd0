#pragma once

#include <vector>

#include "app/collect/haul.hpp"

namespace flaky::app::collect {

/// The subject's results as its artifacts hold them, for a step with no reports on disk.
struct OwnArtifacts {
  /// One run for each artifact, of every attempt.
  std::vector<History> parts;
  /// Which artifacts those are, and which variants are legs.
  history::Ledger ledger;
  /// Some of them are reports, which no step has uploaded in its own form yet.
  bool has_reports = false;
  /// An artifact could not be listed, downloaded or read.
  bool incomplete = false;
  std::vector<Warning> warnings;
};

OwnArtifacts read_own_artifacts(Source& source, const RunInfo& subject);

/// Each variant's latest attempt. Where only some shards were run again, the others' results are
/// carried over from before.
History latest_attempts(std::vector<History> parts);

}  // namespace flaky::app::collect
