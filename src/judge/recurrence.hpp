#pragma once

#include <cstdint>
#include <vector>

#include "judge/episodes.hpp"

namespace flaky::judge {

/// An error that keeps coming back on unrelated changes.
struct Recurrence {
  SignatureIndex signature = 0;
  std::uint32_t changes = 0;
  /// It came where the change cannot well have caused it: on the default branch, or on commits that
  /// passed elsewhere. Otherwise it may be a check that many pull requests really do break.
  bool shown_on_sound_code = false;
};

std::vector<Recurrence> find_recurrences(const Record& record, const Episodes& episodes,
                                         const RunTable& runs);

}  // namespace flaky::judge
