#pragma once

#include <cstdint>

#include "judge/records.hpp"

namespace flaky::judge {

/// The earliest window with the most flips, up to its last flip.
struct Flips {
  std::uint32_t count = 0;
  SlotRange slots;
};

/// `range` is within one lane.
Flips most_flips(const Record& record, const RunTable& runs, SlotRange range);

/// The window with the most flips in any lane. With no flips, it shows the test's last window.
FlipWindow flip_window(const Record& record, const RunTable& runs);

}  // namespace flaky::judge
