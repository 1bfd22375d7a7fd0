#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "model/findings.hpp"

/// The formats of a report on flaky tests, other than the console and JSON.
namespace flaky::render {

/// The job summary, and `--format markdown`. GitHub drops a summary over 1 MiB.
std::string summary(Repositories repositories, std::size_t max_bytes = 500'000);

/// The report as one page that loads nothing and may run no script but its own.
std::string html(Repositories repositories);

enum class CsvTable : std::uint8_t { tests, owners, repositories, trend };

/// RFC 4180 CSV, in which no cell can be read as a spreadsheet formula.
std::string csv(Repositories repositories, CsvTable table);

/// The number of flaky tests as an SVG image or, for a `file_name` that ends in ".json", in the
/// form of a Shields.io endpoint.
std::string badge(Repositories repositories, std::string_view file_name);

}  // namespace flaky::render
