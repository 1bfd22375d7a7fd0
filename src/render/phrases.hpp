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
/// The recent rate with its period, and then the rate over all runs if that differs.
std::string describe(const FailureRate& recent, const FailureRate& overall,
                     std::string_view period);
/// "12% of runs (6 of 50)".
std::string share_of_runs(const FailureRate& rate);
/// "once", "twice", "3 times".
std::string times(std::uint32_t count);
/// Rounded: "1,250".
std::string whole(double amount);
/// "less than a day", "12 days".
std::string days_words(double days);
/// "3 red runs, 2 pull requests blocked, 41 min of re-runs", and then the period, unless a heading
/// gives that. Empty where it cost nothing.
std::string describe(const Cost& cost, std::string_view period = {});
/// The period that costs cover: "in the last 14 days", "since 2026-03-02".
std::string period_of(const Findings& findings);
/// "failed twice on a commit where it also passed".
std::string describe(const Reason& reason);
/// "read from the error".
std::string_view describe(CauseBasis basis);
/// "Likely cause, read from the error".
std::string cause_heading(CauseBasis basis);
/// The warning's message, prefixed with its file unless it already starts with that.
std::string describe(const Warning& warning);
/// "only on windows", "on linux and macos"; empty where there are no named variants.
std::string describe_variants(const Verdict& verdict);
/// "9001", "9001 (attempt 2)".
std::string run_label(const RunInfo& run);
/// The signature, or words for a failure that has none.
std::string_view error_label(std::string_view signature);
/// The last `max_runs` letters of a pattern, spaced: "… P F P".
std::string spaced_pattern(std::string_view pattern, std::size_t max_runs = std::string_view::npos);
/// The test's latest outcomes as a spaced pattern, in `variants` or, if that is empty, in all. `R`
/// is a pass on a retry.
std::string latest_outcomes(const History& history, TestIndex test,
                            const std::vector<std::string>& variants, std::size_t most_runs);
/// A real error message from one of the group's tests.
std::string_view message_of(const History& history, const FailureGroup& group);

}  // namespace flaky::render
