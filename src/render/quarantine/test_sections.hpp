#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "model/quarantine.hpp"

/// The Markdown that the pull request and the tracking issues share.
namespace flaky::render::test_sections {

using Tests = std::vector<const quarantine::ReportedTest*>;

/// The test's file and line, as a link.
std::string place(const quarantine::ReportedTest& test);
/// Links to the newest `most` runs.
std::string runs(const History& history, const std::vector<RunIndex>& indices, std::size_t most);
/// All that is known of one test, under a heading.
std::string section(const History& history, const quarantine::ReportedTest& test);
/// Tests that share an error: what they have in common, and a row for each.
std::string group(const History& history, const Tests& tests, std::size_t max_bytes);
/// A row for each test, as many as fit.
std::string table(const History& history, const Tests& tests, std::size_t max_bytes);
/// The alerts that cannot wait, as a callout; empty where there are none.
std::string urgent_alerts(const quarantine::Report& report);

/// "Owners: @a @b". These are the only live mentions that we write, so each must pass `is_handle`.
std::string owners_line(const std::vector<std::string>& handles);

}  // namespace flaky::render::test_sections
