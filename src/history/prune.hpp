#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "history/stored.hpp"

namespace flaky::history {

/// Drops the runs that are more than `keep` older than the newest, and whatever only they needed.
/// Returns how many were dropped. Age counts from the newest run, so a quiet repository loses
/// nothing. `now` only stops a run dated far in the future from pushing out all the others.
std::size_t prune(Stored& stored, Days keep, Timestamp now);

/// Where one error failed a twentieth of the run's tests or more, keeps its details for only a
/// hundred. The history never excuses such a mass failure, and outages would make it large.
void drop_details_of_mass_failures(Run& run, const std::vector<Test>& tests);

/// Drops the runs that `unwanted` picks, with every test, signature and sample that only they had.
void drop_runs(History& history, const std::function<bool(const Run&)>& unwanted);

/// Drops the tests that no run holds, with their samples.
void drop_unused_tests(History& history);

/// Drops the cells that belong to no run, test or signature.
void drop_standalone_cells(History& history);

}  // namespace flaky::history
