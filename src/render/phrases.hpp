#pragma once

#include <string>
#include <string_view>

#include "model/findings.hpp"

/// The words for what the judge recorded, the same in every format. All return plain text.
namespace flaky::render {

/// "4%", "0.3%".
std::string percent(double share);
/// "12% (6 of 50 runs; likely 6% to 24%)".
std::string describe(const FailureRate& rate);
/// "3 red runs, 2 pull requests, 41 min re-run"; empty where it cost nothing.
std::string describe(const Cost& cost);
/// "failed twice on a commit where it also passed".
std::string describe(const Reason& reason);
/// Why a failure got its blame, as a sentence.
std::string describe(const BlamedFailure& failure);
/// Its file, unless the message starts with that, and its message.
std::string describe(const Warning& warning);
/// "only on windows", "on linux and macos"; empty where there are no named variants.
std::string describe_variants(const Verdict& verdict);
/// "9001", "9001 (attempt 2)".
std::string run_label(const RunInfo& run);
/// The signature, or words for a failure that has none.
std::string_view error_label(std::string_view signature);
/// The last `max_runs` letters of a pattern, spaced: "… P F P".
std::string spaced_pattern(std::string_view pattern, std::size_t max_runs = std::string_view::npos);
/// The line for a hurried author: "1 failure looks like yours; 3 are known flakes".
std::string headline(const Triage& triage);

/// No flake among the failures is one by its history alone.
bool was_run_again(const Triage& triage);
/// What a gate that passes must say otherwise.
inline constexpr std::string_view kNotRerun =
    "The failures were not re-run: they are excused from their history alone, and a bug that fails "
    "a test with its usual error would look the same.";

}  // namespace flaky::render
