#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/action/event.hpp"
#include "app/collect/haul.hpp"

/// What a user should know of the history's state.
namespace flaky::app::collect {

std::vector<std::string> history_notices(const Haul& haul, const Event& event,
                                         const CollectSettings& settings);

std::string no_service_notice();
std::string short_retention_notice(Days retention);

/// Where the leg has no past under its own name, but other variants ran its tests.
std::optional<Warning> unmatched_leg_warning(const history::Stored& stored, const RunInfo& leg);

}  // namespace flaky::app::collect
