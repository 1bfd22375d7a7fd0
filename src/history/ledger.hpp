#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "model/time.hpp"

namespace flaky::history {

/// What collecting has done already, so that a step pays only for what is new. It is stored beside
/// the runs that it vouches for, and merges as they do.
struct Ledger {
  /// Artifacts that were read or found to be of no use, with their times of creation.
  std::map<std::int64_t, Timestamp> settled;
  /// By `artifacts` setting: no matching artifact made before this time is left to read.
  std::map<std::string, Timestamp> complete_until;
  /// By workflow and variant: the variant it stands for. A matrix leg stands for itself.
  std::map<std::pair<std::string, std::string>, std::string> variants;

  /// The same for named columns. These two are stored among those columns, so a step that rewrites
  /// the history in format 1 drops both at once, and what it dropped is then known to be unread.
  std::set<std::int64_t> settled_in_full;
  std::map<std::string, Timestamp> complete_in_full_until;

  /// Notes that this release has dealt with the artifact.
  void settle(std::int64_t artifact, Timestamp created_at);
  /// Which runs uploaded the whole history in format 2. That must survive a rewrite in format 1, so
  /// it is kept in `settled`, under the run's id negated, which no artifact has.
  void note_format_2_copy(std::int64_t run, Timestamp now);
  [[nodiscard]] bool has_format_2_copy(std::int64_t run) const;

  void unite(const Ledger& other);
  bool operator==(const Ledger&) const = default;
};

}  // namespace flaky::history
