#pragma once

#include <set>
#include <string>

#include "collect/backlog.hpp"

namespace flaky::collect {

/// What a step has to judge.
struct Question {
  /// The ids of the tests that failed.
  std::set<std::string, std::less<>> failed;
  /// The results are those of several jobs, read from their artifacts.
  bool whole_run = false;
};

/// Adds to the history what the answer rests on, as docs/history.md lists it. With no failure that
/// is only the run's earlier attempts. Throws what is missing, and what to do about it.
void read_needed_results(Backlog& backlog, const Question& question);

}  // namespace flaky::collect
