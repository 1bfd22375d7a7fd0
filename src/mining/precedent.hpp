#pragma once

#include <span>
#include <string_view>

#include "mining/mined.hpp"
#include "model/findings.hpp"

namespace flaky::mining {

/// The closed and fixed report that is most like a flake: one linked to its test or, failing that,
/// the nearest to `description` of those with its cause. Null where there is none.
const Mined* find_precedent(std::span<const Mined> ranked, const TestNotes& notes,
                            std::string_view description);

}  // namespace flaky::mining
