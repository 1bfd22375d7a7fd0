#pragma once

#include <vector>

#include "app/collect/haul.hpp"

namespace flaky::app::collect {

/// Whether this is from an attempt of the subject's run before the one that is being judged.
bool from_earlier_attempt(Source& source, const RunInfo& subject, const Parcel& parcel);

/// Orders what a light step could read by its worth to `subject`. In turn come the run's earlier
/// attempts, the default branch and the subject's branch, each newest first; then all the rest.
/// The subject's own attempt is left out. Expects the newest first.
std::vector<Parcel> shortlist(Source& source, const history::Ledger& ledger, const RunInfo& subject,
                              std::vector<Parcel> wanted);

}  // namespace flaky::app::collect
