#pragma once

#include <string>
#include <vector>

#include "source/runners/runner.hpp"

namespace flaky::source::pytest {

/// How the test's decorators can name pytest's `mark`, such as "pt.mark". Adds an import to
/// `proposal` if they cannot yet.
std::string reach_mark(const Site& site, Proposal& proposal);
/// Takes out the import that `reach_mark` added, unless something needs it.
std::vector<Splice> drop_import(const SourceFile& file, std::string_view support);

/// Refuses where the project's set-up would make the mark do harm, and gives notes where it would
/// only do nothing.
std::vector<std::string> check_setup(const Site& site);

}  // namespace flaky::source::pytest
