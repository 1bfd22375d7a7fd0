#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "collect/gathered.hpp"
#include "collect/repository.hpp"
#include "collect/run_loader.hpp"

namespace flaky::collect {

struct GatherRequest {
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

class Gatherer;

/// Adds stored runs to `gathered`. Trouble with the store ends either step with a warning, and what
/// was read is kept.
class Gathering {
 public:
  /// Keeps the references.
  Gathering(Repository& repository, GatherRequest request, Gathered& gathered);
  ~Gathering();

  /// The newest whole history, and runs that it lacks. Call it once, and first.
  void read_past();
  /// What a verdict on a failure of the subject needs. Returns whether all of that is there now.
  bool read_needed(const std::string& base_branch);

 private:
  Gathered& gathered_;
  std::unique_ptr<Gatherer> gatherer_;
};

}  // namespace flaky::collect
