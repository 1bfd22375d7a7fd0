#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "app/collect/haul.hpp"
#include "github/artifacts.hpp"

namespace flaky::app::collect {

/// Finds and reads the copies of the whole history that trusted runs uploaded.
class WholeHistories {
 public:
  /// `newest` holds at least the first page of the repository's artifacts.
  WholeHistories(Source& source, Haul& haul, const github::ArtifactList& newest);

  /// Reads the newest copy that can be believed and read. Returns its artifact.
  std::optional<github::Artifact> read_newest();
  /// Steps that ran at the same time each uploaded a copy that lacks the others' work. This reads
  /// the copies that the history does not vouch for yet, and lists all that are stored.
  void read_diverged(const Budget& budget);

 private:
  /// The copies that are listed so far, newest first.
  [[nodiscard]] std::vector<Parcel> listed() const;
  /// Nothing once every page has been tried.
  std::optional<Parcel> next_untried();
  /// Whether the copy is now part of the history.
  bool read(const Parcel& copy);

  Source& source_;
  Haul& haul_;
  const github::ArtifactList& newest_;
  github::ArtifactList named_;
  std::set<std::int64_t> tried_;
};

}  // namespace flaky::app::collect
