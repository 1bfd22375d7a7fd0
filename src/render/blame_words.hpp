#pragma once

#include <string>
#include <string_view>

#include "model/failure.hpp"

/// One failure of the current run, in plain text. Code stands between backticks.
namespace flaky::render {

/// What the author is told that a failure is; those that ask most of them first.
enum class FailureClass : std::uint8_t { yours, one_of_many, unclear, on_the_list, base, flake };

FailureClass class_of(const JudgedFailure& failure);
/// The gate holds it against the build or, where there is no gate, would.
bool needs_action(const JudgedFailure& failure);
/// "New failure", "Known flake".
std::string_view label_of(const JudgedFailure& failure);

/// How we know, in one sentence.
std::string describe(const JudgedFailure& failure);
/// What to do about it, in words that also suit several; empty where there is nothing to do.
std::string_view next_step(const JudgedFailure& failure, bool on_base_branch);

}  // namespace flaky::render
