#pragma once

#include <string>
#include <string_view>

#include "model/failure.hpp"

/// Describes one failure of the current run in plain text, with code in backticks.
namespace flaky::render {

/// The kind of failure shown to the author, ordered from most to least action needed.
enum class FailureClass : std::uint8_t { yours, one_of_many, unclear, on_the_list, base, flake };

FailureClass class_of(const JudgedFailure& failure);
/// Whether the failure fails the gate or, if there is no gate, would.
bool needs_action(const JudgedFailure& failure);
/// "New failure", "Known flake".
std::string_view label_of(const JudgedFailure& failure);

/// The evidence for the label, in one sentence.
std::string describe(const JudgedFailure& failure);
/// What to do next, worded to suit one failure or several. Empty if there is nothing to do.
std::string_view next_step(const JudgedFailure& failure, bool on_base_branch);

}  // namespace flaky::render
