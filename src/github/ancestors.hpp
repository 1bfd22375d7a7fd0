#pragma once

#include <string>
#include <vector>

#include "github/client.hpp"
#include "github/event.hpp"

namespace flaky::github {

/// The nearest commits that the subject's tested code descends from, nearest first. None for a run
/// of the default branch, whose commits came in the order of their runs.
std::vector<std::string> find_ancestors(Client& client, const Event& event);

}  // namespace flaky::github
