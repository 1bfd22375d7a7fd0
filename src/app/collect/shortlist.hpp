#pragma once

#include <vector>

#include "app/collect/haul.hpp"

namespace flaky::app::collect {

/// Whether this is from an attempt of the subject's run before the one that is being judged.
bool from_earlier_attempt(Source& source, const RunInfo& subject, const Parcel& parcel);

/// What a light step could read, best first. The subject's own attempt is left out.
struct Shortlist {
  /// In turn the run's earlier attempts, the default branch and the subject's branch.
  std::vector<Parcel> telling;
  /// Other branches and workflows.
  std::vector<Parcel> others;
};

/// Expects the newest first.
Shortlist shortlist(Source& source, const history::Ledger& ledger, const RunInfo& subject,
                    std::vector<Parcel> wanted);

}  // namespace flaky::app::collect
