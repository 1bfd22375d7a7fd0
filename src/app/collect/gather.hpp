#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "app/collect/fold.hpp"
#include "app/collect/haul.hpp"

namespace flaky::app::collect {

struct Errand {
  /// Read every run that the history lacks. Otherwise, where there is a whole history, only the
  /// few that matter most to `subject`.
  bool thorough = true;
  /// The run that is being judged, with its variant where the step has reports of its own.
  std::optional<RunInfo> subject;
  /// False where the subject's artifacts must stay out of the history, as a fork's must.
  bool subject_storable = true;
  /// Artifacts that the step has read already.
  std::set<std::int64_t> in_hand;
  /// Requests that the step has spent already, which count against a light step's few.
  std::uint64_t spent = 0;
  Timestamp now{};
  ProgressReport progress;
};

/// Adds the newest whole history and the runs that it lacks to `haul`. Trouble with GitHub ends the
/// errand with a warning, and what was read is kept.
void gather(Source& source, const Errand& errand, Haul& haul);

}  // namespace flaky::app::collect
