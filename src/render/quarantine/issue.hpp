#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "model/quarantine_report.hpp"

/// A tracking issue's report holds its own tests, and at least one.
namespace flaky::render {

std::string issue_title(const quarantine::Report& report);
/// `mentions` are checked handles.
std::string issue_body(const quarantine::Report& report, const std::vector<std::string>& mentions,
                       std::size_t max_bytes);
/// What an issue's body ends with once we close it.
std::string issue_closing_note();

}  // namespace flaky::render
