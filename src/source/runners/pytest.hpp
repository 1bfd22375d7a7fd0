#pragma once

#include <string>
#include <vector>

#include "source/runners/runner.hpp"

namespace flaky::source::pytest {

/// Returns the expression for pytest's `mark` in this file, such as "pt.mark". Adds an import to
/// `proposal` if one is needed.
std::string reach_mark(const Site& site, Proposal& proposal);
/// Takes out the import that `reach_mark` added, unless something needs it.
std::vector<Splice> drop_import(const SourceFile& file, std::string_view support);

/// Refuses if the mark would do harm with the project's set-up. Returns notes if it would merely
/// have no effect.
std::vector<std::string> check_setup(const Site& site);

}  // namespace flaky::source::pytest
