#pragma once

#include <string>

#include "model/history.hpp"

/// The addresses of runs on GitHub.
namespace flaky::history {

/// `owner/name`; empty for any other address.
std::string repository_in_link(const RunInfo& run);

/// A run's own address leads to its latest attempt, so an attempt that has been followed by another
/// gets its number added.
void link_earlier_attempts(History& history);

}  // namespace flaky::history
