#include "app/collect/shortlist.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>
#include <utility>

#include "app/collect/variants.hpp"

namespace flaky::app::collect {
namespace {

enum class Bearing : std::uint8_t { earlier_attempt, default_branch, same_branch, none };

Bearing bearing_on(Source& source, const RunInfo& subject, const Parcel& parcel) {
  const github::Artifact& artifact = parcel.artifact;
  if (std::to_string(artifact.run_id) == subject.id) return Bearing::earlier_attempt;
  const auto run = source.runs.known(artifact.run_id);
  if (run &&
      (may_relay_a_fork(run->event) || (!run->workflow.empty() && !subject.workflow.empty() &&
                                        run->workflow != subject.workflow))) {
    return Bearing::none;
  }
  if (artifact.branch == source.default_branch) return Bearing::default_branch;
  return artifact.branch == subject.branch ? Bearing::same_branch : Bearing::none;
}

bool of_subjects_variant(const history::Ledger& ledger, const RunInfo& subject,
                         const Parcel& parcel) {
  if (parcel.kind == Parcel::Kind::leg) return parcel.variant == variant_tag(subject.variant);
  if (parcel.kind != Parcel::Kind::reports) return true;
  return lined_up(ledger, subject.workflow, variant_of(parcel, subject.workflow, ledger)) ==
         lined_up(ledger, subject.workflow, subject.variant);
}

}  // namespace

bool from_earlier_attempt(Source& source, const RunInfo& subject, const Parcel& parcel) {
  if (subject.attempt == 1 || std::to_string(parcel.artifact.run_id) != subject.id) return false;
  if (parcel.attempt != 0) return parcel.attempt < subject.attempt;
  const auto run = source.runs.known(parcel.artifact.run_id);
  return !run || parcel.repeat < parcel.repeats || parcel.artifact.created_at < run->started_at;
}

Shortlist shortlist(Source& source, const history::Ledger& ledger, const RunInfo& subject,
                    std::vector<Parcel> wanted) {
  std::set<std::int64_t> with_upload;
  for (const Parcel& parcel : wanted) {
    if (parcel.kind != Parcel::Kind::reports && of_subjects_variant(ledger, subject, parcel)) {
      with_upload.insert(parcel.artifact.run_id);
    }
  }
  std::array<std::array<std::size_t, 2>, 4> turns{};
  std::vector<std::pair<std::tuple<bool, std::size_t, Bearing>, Parcel>> ranked;
  for (Parcel& parcel : wanted) {
    const Bearing bearing = bearing_on(source, subject, parcel);
    if (bearing == Bearing::earlier_attempt && !from_earlier_attempt(source, subject, parcel)) {
      continue;
    }
    const bool spare =
        !of_subjects_variant(ledger, subject, parcel) ||
        (parcel.kind == Parcel::Kind::reports && with_upload.contains(parcel.artifact.run_id));
    const std::size_t turn = turns.at(static_cast<std::size_t>(bearing)).at(spare ? 1 : 0)++;
    ranked.emplace_back(std::tuple{spare, turn, bearing}, std::move(parcel));
  }
  std::ranges::sort(ranked, {}, [](const auto& entry) { return entry.first; });
  Shortlist ordered;
  for (auto& [rank, parcel] : ranked) {
    (std::get<Bearing>(rank) == Bearing::none ? ordered.others : ordered.telling)
        .push_back(std::move(parcel));
  }
  return ordered;
}

}  // namespace flaky::app::collect
