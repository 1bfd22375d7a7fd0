#pragma once

#include <string>
#include <vector>

#include "collect/repository.hpp"
#include "history/stored.hpp"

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

/// Those of `unread` without which a failure of the subject cannot be judged: the change's own
/// earlier results, and the base branch's from the last run on that `stored` knows.
std::vector<Candidate> needed_to_judge(Repository& repository, const history::Stored& stored,
                                       const RunInfo& subject, const std::string& base_branch,
                                       std::vector<Candidate> unread);

}  // namespace flaky::collect
