#pragma once

#include <string>
#include <string_view>

#include "model/findings.hpp"

/// The first lines that an author reads, in plain text. All derive from the gate's decision.
namespace flaky::render {

/// Says whose failures they are: "1 failure looks like yours; 3 are known flakes".
std::string headline(const Triage& triage);
/// A few sentences, or "Nothing." Code is in backticks.
std::string what_to_do(const Triage& triage);
/// The status emoji: a cross if the gate fails or, with no gate, would.
std::string_view icon_of(const Triage& triage);

/// False if any failure was excused by its history or the quarantine list alone.
bool was_run_again(const Triage& triage);
/// The caveat that a passing gate adds if `was_run_again` is false.
inline constexpr std::string_view kNotRerun =
    "The failures were not re-run: they are excused from their history alone, and a bug that fails "
    "a test with its usual error would look the same.";

/// The evidence that the test is flaky, in one sentence.
std::string describe(const LatePass& late);

}  // namespace flaky::render
