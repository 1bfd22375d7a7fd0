#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "model/history.hpp"

namespace flaky::judge {

/// The errors that each took down much of a run, with the number of tests that fell to them.
/// `never_passes` tells the tests that fail in any weather.
std::map<SignatureIndex, std::uint32_t> mass_errors(
    const History& tables, const Run& run, const std::function<bool(TestIndex)>& never_passes);

}  // namespace flaky::judge
