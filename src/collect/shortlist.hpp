#pragma once

#include <vector>

#include "collect/repository.hpp"

namespace flaky::collect {

/// Whether this is from an attempt of the subject's run before the one that is being judged.
bool from_earlier_attempt(Repository& repository, const RunInfo& subject,
                          const Candidate& candidate);

/// What a light step could read, best first. The subject's own attempt is left out.
struct Shortlist {
  /// In turn the run's earlier attempts, the default branch and the subject's branch.
  std::vector<Candidate> relevant;
  /// Other branches and workflows.
  std::vector<Candidate> others;
};

/// Expects the newest first.
Shortlist shortlist(Repository& repository, const history::Ledger& ledger, const RunInfo& subject,
                    std::vector<Candidate> wanted);

}  // namespace flaky::collect
