#pragma once

#include <string>
#include <vector>

#include "model/failure.hpp"

namespace flaky::render {

/// What a failure's re-runs showed, in one sentence. The failure must have attempts.
std::string describe_attempts(const JudgedFailure& failure);

/// Sentences about the repeated runs of the tests that a change adds or edits.
std::vector<std::string> sentences(const RepeatSummary& repeats);

}  // namespace flaky::render
