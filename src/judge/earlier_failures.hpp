#pragma once

#include <vector>

#include "judge/blame.hpp"

namespace flaky::judge {

/// As `blame`, for failures that are to be run again. Each also has its `earlier` rate, and is the
/// base's only where its earlier failures would hardly give the base's streak by chance.
/// `moved` has the history's tests that the change only renames or moves, by their new ids.
std::vector<BlamedFailure> blame_before_reruns(
    const Records& records, const Subject& subject,
    const std::unordered_map<std::string_view, TestIndex>& moved);

}  // namespace flaky::judge
