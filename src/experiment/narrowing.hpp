#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace flaky::experiment {

/// Positions among some candidates, ascending.
using Subset = std::vector<std::size_t>;

struct Narrowed {
  Subset needed;
  /// So many runs of them will very likely show the effect.
  std::uint32_t tries = 1;
};

/// The fewest candidates that still have some effect, which all together have had once and none
/// has not. `ranked` holds each position, the likeliest first; `shows` runs a subset once, and may
/// miss the effect. Nothing where it does not come again, or takes more than eight candidates.
std::optional<Narrowed> narrow(std::vector<std::size_t> ranked,
                               const std::function<bool(const Subset&)>& shows);

}  // namespace flaky::experiment
