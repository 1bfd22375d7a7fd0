#include "collect/backlog.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace flaky::collect {

Backlog::Backlog(Repository& source, Gathered& so_far, const Subject* judged)
    : repository{source},
      gathered{so_far},
      subject{judged},
      budget{source.store, source.clock, source.settings.request_budget,
             source.settings.limits.archive_bytes},
      list{source.store.list_artifacts()},
      setting{lowercase(source.store.repository_name()) + " " +
              join(source.settings.artifact_patterns, " ")} {}

std::vector<Candidate> Backlog::candidates_in(std::span<const Artifact> artifacts) const {
  return find_candidates(artifacts, repository.settings.artifact_patterns);
}

bool Backlog::usable(const Candidate& candidate) const {
  const Artifact& artifact = candidate.artifact;
  const bool barred = subject != nullptr && !subject->storable() &&
                      std::to_string(artifact.run_id) == subject->run.id;
  return !artifact.expired && artifact.run_id != 0 && artifact.fork != true && !barred &&
         !repository.runs.may_be_whole_history(candidate);
}

std::vector<Candidate> Backlog::wanted_of(std::vector<Candidate> candidates) {
  for (const Candidate& candidate : candidates) {
    if (usable(candidate)) newest_ = std::max(newest_, candidate.artifact.created_at);
  }
  std::erase_if(candidates, [&](const Candidate& candidate) {
    return !usable(candidate) || gathered.settled_in_full(candidate.artifact) ||
           in_hand.contains(candidate.artifact.id) ||
           older_than(candidate.artifact, repository.settings.keep);
  });
  return candidates;
}

bool Backlog::older_than(const Artifact& artifact, Days age) const {
  return newest_ && artifact.created_at && *artifact.created_at < *newest_ - age;
}

Days Backlog::needed_span() const {
  constexpr int kWindowsNeeded = 2;
  return repository.settings.window * kWindowsNeeded;
}

}  // namespace flaky::collect
