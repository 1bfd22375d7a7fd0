#pragma once

#include <string>
#include <string_view>

#include "history/cells.hpp"
#include "history/column.hpp"
#include "history/stored.hpp"

/// The part of a history file that format 2 added, uncompressed.
namespace flaky::history {

/// `to_stored` gives tests and signatures the positions that they have in the fixed columns.
std::string write_named_body(const History& history, const Ledger& ledger,
                             CellRenumbering to_stored);

/// Adds to what was read from the same file's fixed columns.
void read_named_body(std::string_view body, Stored& stored, MemoryAllowance& memory);

}  // namespace flaky::history
