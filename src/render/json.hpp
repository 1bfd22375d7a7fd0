#pragma once

#include <ostream>

#include "model/findings.hpp"
#include "support/json.hpp"

namespace flaky::render {

/// One entry of `tests`, with its notes: `file`, `owners`, `cause`, `diagnosis`, `reports`.
json::object test_json(const Findings& findings, const Verdict& verdict);
json::object run_json(const RunInfo& run);
json::array warnings_json(const std::vector<Warning>& warnings);

/// `scan --format json`, and the Action's `report`. The members of `more` follow the usual ones.
void write_report(std::ostream& stream, Repositories repositories, const json::object& more = {});

/// `write_report` in two parts. The first is the long one, and does not use the current run,
/// warnings, notices or links.
void write_report_start(std::ostream& stream, Repositories repositories);
void write_report_end(std::ostream& stream, const Findings& findings, const json::object& more);

}  // namespace flaky::render
