#include "app/collect/wholes.hpp"

#include <algorithm>
#include <utility>

namespace flaky::app::collect {
namespace {

/// Bounds on what a flood of forged or broken copies can cost.
constexpr std::size_t kMostCopiesTried = 30;
constexpr std::size_t kMostCopiesListed = 3000;

}  // namespace

WholeHistories::WholeHistories(Source& source, Haul& haul, const github::ArtifactList& newest)
    : source_{source},
      haul_{haul},
      newest_{newest},
      named_{github::ArtifactList::named(source.client, kHistoryName)} {}

std::vector<Parcel> WholeHistories::listed() const {
  std::vector<github::Artifact> artifacts;
  std::set<std::int64_t> ids;
  for (const auto* list : {&newest_, &named_}) {
    for (const github::Artifact& artifact : list->items()) {
      if (!artifact.expired && ids.insert(artifact.id).second) artifacts.push_back(artifact);
    }
  }
  std::vector<Parcel> copies = find_parcels(artifacts, {});
  std::erase_if(copies, [&](const Parcel& copy) { return !source_.runs.may_be_whole(copy); });
  return copies;
}

std::optional<Parcel> WholeHistories::next_untried() {
  while (tried_.size() < kMostCopiesTried) {
    const std::vector<Parcel> copies = listed();
    const auto next = std::ranges::find_if(
        copies, [&](const Parcel& copy) { return !tried_.contains(copy.artifact.id); });
    const bool all_listed =
        newest_.finished() || named_.finished() || named_.items().size() >= kMostCopiesListed;
    const bool in_order = named_.started() ? named_.newest_first() : newest_.newest_first();
    if (next != copies.end() && (all_listed || in_order)) return *next;
    if (all_listed) break;
    named_.read_page();
  }
  return std::nullopt;
}

bool WholeHistories::read(const Parcel& copy) {
  using Fate = Delivery::Fate;
  tried_.insert(copy.artifact.id);
  Delivery delivery = source_.courier.fetch(copy, haul_.stored.ledger);
  haul_.warn(std::move(delivery.warnings));
  haul_.stored.unite(std::move(delivery.content));
  if (delivery.final()) haul_.settle(copy.artifact);
  if (delivery.whole && delivery.fate == Fate::read) return true;
  if (!haul_.has_whole) {
    haul_.interrupted = haul_.interrupted || delivery.fate == Fate::failed;
    haul_.whole_lost = haul_.whole_lost || delivery.fate == Fate::failed ||
                       (delivery.whole && delivery.fate != Fate::useless);
  }
  haul_.newer_exists = haul_.newer_exists || (delivery.whole && delivery.fate == Fate::newer);
  haul_.met_bad_whole = haul_.met_bad_whole || delivery.final();
  return false;
}

std::optional<github::Artifact> WholeHistories::read_newest() {
  while (const auto copy = next_untried()) {
    // The history branch, or the file that `fetch` adds to, may hold this copy already.
    if ((haul_.has_whole && haul_.settled(copy->artifact)) || read(*copy)) {
      haul_.has_whole = true;
      return copy->artifact;
    }
  }
  return std::nullopt;
}

void WholeHistories::read_diverged(const Budget& budget) {
  if (!newest_.finished() && !named_.started()) named_.read_page();
  const auto size = [&] {
    return haul_.stored.history.runs.size() + haul_.stored.ledger.settled.size();
  };
  const std::vector<Parcel> copies = listed();
  for (const Parcel& copy : copies) haul_.copies.push_back(copy.artifact);
  for (const Parcel& copy : copies) {
    if (haul_.settled(copy.artifact) || tried_.contains(copy.artifact.id)) continue;
    if (tried_.size() >= kMostCopiesTried || budget.left() < 2) break;
    const std::size_t before = size();
    // A copy that adds nothing but itself is an ancestor, and so are those before it.
    if (read(copy) && size() <= before + 1) break;
  }
}

}  // namespace flaky::app::collect
