#pragma once

#include "app/assess.hpp"
#include "app/test_places.hpp"
#include "judge/records.hpp"

namespace flaky::app {

/// Blames the current run's failures, and says what keeps its results from being the whole story.
Triage triage_run(const judge::Records& records, const CurrentRun& current, TestPlaces& places);

}  // namespace flaky::app
