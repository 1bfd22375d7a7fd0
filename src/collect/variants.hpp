#pragma once

#include <string>
#include <vector>

#include "history/stored.hpp"

/// A step names its variant from the matrix, and an artifact from its own name. This lines them up.
namespace flaky::collect {

/// Records that a step has called itself so: such a variant is never taken for another by its name.
void note_leg(history::Ledger& ledger, const RunInfo& info);
/// Whether `variant` spells out a known leg.
bool names_a_leg(const history::Ledger& ledger, const std::string& workflow,
                 const std::string& variant);

/// The variant that this one stands for, which is mostly itself.
std::string lined_up(const history::Ledger& ledger, const std::string& workflow,
                     const std::string& variant);
/// Renames the runs' variants as the ledger says, and joins the runs that become one.
void rename_variants(History& history, const history::Ledger& ledger);
/// Learns which variants stand for which legs, and renames them.
void line_up(history::Stored& stored);

/// The variants that artifacts' names gave, that match no leg, and that ran this leg's tests.
std::vector<std::string> unmatched_variants(const history::Stored& stored, const RunInfo& leg);

}  // namespace flaky::collect
