#pragma once

#include <span>

#include "model/history.hpp"

namespace flaky::history {

/// Tests with one id in different files are namesakes if some run has both, or a report has named
/// them apart already. All but the oldest then become `ID [FILE]`. Otherwise a file has moved, and
/// they stay one test, unless `name_packages_apart` sets them apart. Returns whether a part may now
/// have an id twice.
bool name_namesakes_apart(std::span<History* const> parts);

}  // namespace flaky::history
