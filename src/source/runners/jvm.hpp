#pragma once

#include "source/runners/runner.hpp"

namespace flaky::source::java {

/// Refuses a test that runs, or is meant to run, in other classes too.
void refuse_if_shared(const Site& site);

}  // namespace flaky::source::java
