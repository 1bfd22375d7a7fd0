#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "model/totals.hpp"

/// Flaky tests in Markdown.
namespace flaky::render {

/// Its id, and where it fails.
std::string test_title(const RankedTest& test, bool with_repository);

/// Expects at least one test.
std::string flaky_table(const std::vector<RankedTest>& tests, bool with_repository,
                        std::size_t max_bytes);

}  // namespace flaky::render
