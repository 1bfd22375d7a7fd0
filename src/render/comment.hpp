#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/findings.hpp"

namespace flaky::render {

/// The current run as Markdown: the headline, what to do, the main failures, and the rest
/// collapsed.
std::string current_run_markdown(const Triage& triage, std::size_t max_bytes);

/// Whether `comment: auto` should post a new comment. A green run rarely needs one.
bool worth_a_comment(const Triage& triage, const Findings& findings);

enum class HistoryRead : std::uint8_t { whole, partly, not_at_all };

/// Caveats about the history for the author of `pull_request`, worded the same from run to run.
std::vector<std::string> history_caveats(const History& history, HistoryRead read,
                                         std::int64_t pull_request,
                                         const std::string& default_branch);

/// The pull request's comment, in at most `max_bytes`. `triage` may cover several matrix legs;
/// `findings` gives the risky tests, notices and links; `commit` is the head that was tested.
std::string comment(const Triage& triage, const Findings& findings, std::string_view commit,
                    std::size_t max_bytes);

}  // namespace flaky::render
