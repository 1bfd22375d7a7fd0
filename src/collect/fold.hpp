#pragma once

#include "collect/backlog.hpp"
#include "collect/run_loader.hpp"

namespace flaky::collect {

/// Reads every run that the history lacks, as far as the budget goes, and notes in the ledger how
/// far it is complete.
void fold_backlog(Backlog& backlog, const ProgressReport& progress);

}  // namespace flaky::collect
