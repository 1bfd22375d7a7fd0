#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "mining/report.hpp"

/// What a report's text refers to.
namespace flaky::mining {

/// The title, the description and the comments that have been read, less HTML comments.
std::string whole_text(const Report& report);

/// The first few tests that it names, as it spells them.
std::vector<std::string> named_tests(const Report& report);

/// For each report that has one, the pull request that fixes it. A pull request is its own fix,
/// unless it was abandoned.
std::map<std::int64_t, std::int64_t> fixing_pull_requests(std::span<const Report> reports);

}  // namespace flaky::mining
