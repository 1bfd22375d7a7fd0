#pragma once

#include <string>

#include "execute/proof.hpp"

namespace flaky::execute {

/// A proof as one run of a history. Only an excused failure becomes a pass on a retry, so that one
/// which was blamed on its change never makes a known flake; and a repeat that was not blamed
/// leaves no trace, so that it counts in no rate. No run where the command left no report.
History record(const Proof& proof, const RunInfo& info, const std::string& shard);

}  // namespace flaky::execute
