#include "collect/shortlist.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>
#include <utility>

#include "collect/variants.hpp"

namespace flaky::collect {
namespace {

enum class Relevance : std::uint8_t { earlier_attempt, default_branch, same_branch, none };

bool may_be_one_workflow(const std::string& a, const std::string& b) {
  return a.empty() || b.empty() || a == b;
}

bool of_another_workflow(Repository& repository, const RunInfo& subject, const Artifact& artifact) {
  const auto run = repository.runs.known(artifact.run_id);
  return run && (run->may_relay_a_fork || !may_be_one_workflow(run->workflow, subject.workflow));
}

Relevance relevance_to(Repository& repository, const RunInfo& subject, const Candidate& candidate) {
  const Artifact& artifact = candidate.artifact;
  if (std::to_string(artifact.run_id) == subject.id) return Relevance::earlier_attempt;
  if (of_another_workflow(repository, subject, artifact)) return Relevance::none;
  if (artifact.branch == repository.default_branch) return Relevance::default_branch;
  return artifact.branch == subject.branch ? Relevance::same_branch : Relevance::none;
}

bool of_subjects_variant(const history::Ledger& ledger, const RunInfo& subject,
                         const Candidate& candidate) {
  if (candidate.kind == Candidate::Kind::leg)
    return candidate.variant == variant_tag(subject.variant);
  if (candidate.kind != Candidate::Kind::reports) return true;
  return lined_up(ledger, subject.workflow, variant_of(candidate, subject.workflow, ledger)) ==
         lined_up(ledger, subject.workflow, subject.variant);
}

/// The subject's workflow and variant ran last there. Null where they never did.
const RunInfo* last_run_on(const std::string& branch, const history::Stored& stored,
                           const RunInfo& subject) {
  const std::string variant = lined_up(stored.ledger, subject.workflow, subject.variant);
  const RunInfo* last = nullptr;
  for (const Run& run : stored.history.runs) {
    const RunInfo& info = run.info;
    if (info.branch == branch && info.id != subject.id && !info.is_provoked() &&
        may_be_one_workflow(info.workflow, subject.workflow) &&
        (variant.empty() || lined_up(stored.ledger, subject.workflow, info.variant) == variant) &&
        (last == nullptr || info.started_at > last->started_at)) {
      last = &info;
    }
  }
  return last;
}

}  // namespace

bool from_earlier_attempt(Repository& repository, const RunInfo& subject,
                          const Candidate& candidate) {
  if (subject.attempt == 1 || std::to_string(candidate.artifact.run_id) != subject.id) return false;
  if (candidate.attempt != 0) return candidate.attempt < subject.attempt;
  const auto run = repository.runs.known(candidate.artifact.run_id);
  return !run || candidate.repeat < candidate.repeats ||
         candidate.artifact.created_at < run->started_at;
}

Shortlist shortlist(Repository& repository, const history::Ledger& ledger, const RunInfo& subject,
                    std::vector<Candidate> wanted) {
  std::set<std::int64_t> with_upload;
  for (const Candidate& candidate : wanted) {
    if (candidate.kind != Candidate::Kind::reports &&
        of_subjects_variant(ledger, subject, candidate)) {
      with_upload.insert(candidate.artifact.run_id);
    }
  }
  std::array<std::array<std::size_t, 2>, 4> turns{};
  std::vector<std::pair<std::tuple<bool, std::size_t, Relevance>, Candidate>> ranked;
  for (Candidate& candidate : wanted) {
    const Relevance relevance = relevance_to(repository, subject, candidate);
    if (relevance == Relevance::earlier_attempt &&
        !from_earlier_attempt(repository, subject, candidate)) {
      continue;
    }
    const bool spare = !of_subjects_variant(ledger, subject, candidate) ||
                       (candidate.kind == Candidate::Kind::reports &&
                        with_upload.contains(candidate.artifact.run_id));
    const std::size_t turn = turns.at(static_cast<std::size_t>(relevance)).at(spare ? 1 : 0)++;
    ranked.emplace_back(std::tuple{spare, turn, relevance}, std::move(candidate));
  }
  std::ranges::sort(ranked, {}, [](const auto& entry) { return entry.first; });
  Shortlist ordered;
  for (auto& [rank, candidate] : ranked) {
    (std::get<Relevance>(rank) == Relevance::none ? ordered.others : ordered.relevant)
        .push_back(std::move(candidate));
  }
  return ordered;
}

std::vector<Candidate> needed_to_judge(Repository& repository, const history::Stored& stored,
                                       const RunInfo& subject, const std::string& base_branch,
                                       std::vector<Candidate> unread) {
  const RunInfo* base = last_run_on(base_branch, stored, subject);
  std::erase_if(unread, [&](const Candidate& candidate) {
    const Artifact& artifact = candidate.artifact;
    const std::string run = std::to_string(artifact.run_id);
    // A subject with no variant may stand for all of a matrix.
    if (!subject.variant.empty() && !of_subjects_variant(stored.ledger, subject, candidate))
      return true;
    if (run == subject.id) return !from_earlier_attempt(repository, subject, candidate);
    if (of_another_workflow(repository, subject, artifact)) return true;
    if (artifact.branch != base_branch) return artifact.branch != subject.branch;
    return base != nullptr && run != base->id &&
           artifact.created_at.value_or(Timestamp::max()) < base->started_at;
  });
  return unread;
}

}  // namespace flaky::collect
