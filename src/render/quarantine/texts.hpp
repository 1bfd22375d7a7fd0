#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "model/quarantine.hpp"
#include "render/markdown.hpp"

/// What the quarantine's pull request and tracking issues say.
namespace flaky::render {

// The words for what the quarantine decided. All return plain text.

/// "Quarantine 3 flaky tests, release 1 test".
std::string quarantine_title(const quarantine::Report& report);
/// "It failed 5 of 20 runs (25%). At that rate, 30 clean runs in a row would be luck ...".
std::string release_sum(const quarantine::Streak& streak);
/// Why a listed test changes state or, if it stays, what it waits for. Empty for an addition.
std::string step_reason(const quarantine::ReportedTest& test);

/// "A retry is likely to help: ...".
std::string retry_sentence(const quarantine::RetryOutlook& outlook);

/// What follows the test's name: "now fails every run ...".
std::string alert_predicate(const quarantine::Alert& alert);
/// "broken", "turned down until 2026-04-01".
std::string why_left_out(const quarantine::LeftOut& test);

/// What the pull request's body says besides the plan.
struct PullRequestFacts {
  bool history_complete = true;
  /// Each must pass `is_handle`.
  std::vector<std::string> mentions;
  /// Files in which the branch keeps people's changes.
  std::vector<std::string> kept_files;
  /// Files in which people's changes conflict with the base branch, so the branch stays on an older
  /// base.
  std::vector<std::string> conflicts;
  /// Files whose changes on an abandoned branch conflict with the base branch, and the commit that
  /// still has them.
  std::vector<std::string> left_behind;
  std::string left_in_commit;
  /// The page that lists every flaky test. May be empty.
  std::string full_report_url;
  std::size_t max_bytes = markdown::kBodyBytes;
};

/// Does not use the clock, so the same findings give the same bytes.
std::string pull_request_body(const quarantine::Report& report, const PullRequestFacts& facts);

/// The body of a pull request when we close it.
std::string closing_body();

// For these, `report` holds only the issue's own tests, and at least one.

std::string issue_title(const quarantine::Report& report);
/// Each of `mentions` must pass `is_handle`.
std::string issue_body(const quarantine::Report& report, const std::vector<std::string>& mentions,
                       std::size_t max_bytes);
/// What an issue's body ends with once we close it.
std::string issue_closing_note();

}  // namespace flaky::render
