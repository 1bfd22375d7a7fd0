#pragma once

#include <set>
#include <string>
#include <vector>

#include "quarantine/plan.hpp"

namespace flaky::publish {

/// Adds the owners of tests that enter the quarantine to those that a body mentions, up to the most
/// that one body notifies.
void mention_owners(const std::vector<const quarantine::Item*>& items,
                    std::set<std::string>& mentioned);

/// Those that are safe to write as mentions. A body's hidden state may have been edited.
std::vector<std::string> handles_among(const std::set<std::string>& mentioned);

}  // namespace flaky::publish
