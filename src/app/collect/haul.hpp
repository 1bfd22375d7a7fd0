#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "app/collect/budget.hpp"
#include "app/collect/delivery.hpp"
#include "app/collect/provenance.hpp"
#include "app/collect/settings.hpp"
#include "history/stored.hpp"

namespace flaky::app::collect {

/// One repository, with the means to read its artifacts.
struct Source {
  Source(github::Client& github, CollectSettings chosen, const std::string& repository_url,
         const std::string& main_branch)
      : client{github},
        settings{std::move(chosen)},
        default_branch{main_branch},
        runs{github, repository_url, main_branch},
        courier{github, runs, settings.limits} {}

  github::Client& client;
  CollectSettings settings;
  std::string default_branch;
  RunDirectory runs;
  Courier courier;
};

/// What has been gathered, and how that went.
struct Haul {
  history::Stored stored;
  std::vector<Warning> warnings;

  /// A whole history was read, from an artifact, a branch or a file.
  bool has_whole = false;
  /// A whole history exists that could not be read.
  bool whole_lost = false;
  /// GitHub failed where it may not next time: uploading now could hide a better history.
  bool interrupted = false;
  /// The newest whole history is a later release's, which ours must not supersede.
  bool newer_exists = false;
  /// A whole history turned out damaged or forged, so its long life is no safeguard.
  bool met_bad_whole = false;

  /// Artifacts read for their runs' own results, and those that were left for later.
  std::size_t read = 0;
  std::size_t unread = 0;
  bool partial = false;
  /// The runs of which a later attempt than the first was read.
  std::set<std::string> reruns;
  /// An earlier attempt of the subject has left something, even if it was not read.
  bool earlier_attempt_listed = false;
  /// When the first of the report artifacts that were read expires.
  Timestamp reports_expire = Timestamp::max();
  /// The copies of the whole history that are stored now.
  std::vector<github::Artifact> copies;

  [[nodiscard]] bool settled(const github::Artifact& artifact) const {
    return stored.ledger.settled.contains(artifact.id);
  }
  void settle(const github::Artifact& artifact) {
    // One with no date must not be the first to be pruned.
    stored.ledger.settled[artifact.id] = artifact.created_at.value_or(Timestamp::max());
  }
  void warn(std::vector<Warning> more) {
    warnings.insert(warnings.end(), more.begin(), more.end());
  }
};

}  // namespace flaky::app::collect
