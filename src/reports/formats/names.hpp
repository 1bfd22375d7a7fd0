#pragma once

#include <string_view>

#include "reports/report.hpp"

/// Rules for names that several formats share, so that a test has one id in all of them.
namespace flaky::reports {

/// The class that jest-junit gives to a file that could not be loaded.
inline constexpr std::string_view kJestLoadError = "Test suite failed to run";

/// For text that every test of a suite inherits, and that must not cost much for each.
inline std::string_view inherited(std::string_view text) { return text.substr(0, 1024); }

/// A Playwright test runs once in each project, and a shard may hold any of them.
inline std::string_view name_in_project(std::string_view name, std::string_view project,
                                        Report& report) {
  const bool has_it = name.starts_with('[') && name.substr(1).starts_with(project);
  return project.empty() || has_it ? name : report.keep(qualified(name, inherited(project)));
}

/// .NET runners put the class before a test's name.
inline std::string_view name_within(std::string_view classname, std::string_view name) {
  const bool has_class = !classname.empty() && name.starts_with(classname) &&
                         name.substr(classname.size()).starts_with('.');
  return has_class ? name.substr(classname.size() + 1) : name;
}

}  // namespace flaky::reports
