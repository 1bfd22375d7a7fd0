#pragma once

#include <cstdint>
#include <string>

#include "model/findings.hpp"

namespace flaky::render {

enum class CsvTable : std::uint8_t { tests, owners, repositories, trend };

/// As RFC 4180 has it. No cell can become a spreadsheet's formula.
std::string csv(Repositories repositories, CsvTable table);

}  // namespace flaky::render
