#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "model/history.hpp"

/// Reports give one test several ids. These are joined before judging, and never in what is stored.
namespace flaky::history {

/// Whether a name holds a version, an address, a UUID or a time.
bool has_changing_part(std::string_view id);

struct JoinedAliases {
  /// The new id of each test that has one.
  std::map<std::string, std::string, std::less<>> renamed;
  /// A test whose name keeps changing and cannot be followed; or empty.
  std::string unsteady;
};

/// Ids are one test's if no run has two of them, and they differ only in a changing part, in a file
/// that tells the test from a namesake, or in the test that a hook came before. The id that stays
/// is one that `is_preferred`, or else the oldest.
JoinedAliases join_aliases(std::span<History* const> histories,
                           const std::function<bool(std::string_view)>& is_preferred);

}  // namespace flaky::history
