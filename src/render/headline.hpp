#pragma once

#include <string>
#include <string_view>

#include "model/findings.hpp"

/// The first lines that an author reads, in plain text. All follow from the gate's one decision.
namespace flaky::render {

/// Is it mine? "1 failure looks like yours; 3 are known flakes".
std::string headline(const Triage& triage);
/// A few sentences, or "Nothing." Code stands between backticks.
std::string what_to_do(const Triage& triage);
/// A cross where the gate fails or, with no gate, would.
std::string_view icon_of(const Triage& triage);

/// No flake among the failures is one by its history alone.
bool was_run_again(const Triage& triage);
/// What a gate that passes must say otherwise.
inline constexpr std::string_view kNotRerun =
    "The failures were not re-run: they are excused from their history alone, and a bug that fails "
    "a test with its usual error would look the same.";

/// How we know that it is flaky, in one sentence.
std::string describe(const LatePass& late);

}  // namespace flaky::render
