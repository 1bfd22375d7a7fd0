#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "model/run.hpp"

namespace flaky::judge {

/// The errors that each took down much of a run, with the number of tests that fell to them.
/// `never_passes` tells the tests that fail in any weather; `silent` is the empty signature, if
/// any.
std::map<SignatureIndex, std::uint32_t> mass_errors(
    const Run& run, SignatureIndex silent, const std::function<bool(TestIndex)>& never_passes);

}  // namespace flaky::judge
