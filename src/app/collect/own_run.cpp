#include "app/collect/own_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "history/merge.hpp"
#include "reports/signature.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace flaky::app::collect {
namespace {

std::vector<Parcel> list_own_parcels(Source& source, const RunInfo& subject) {
  auto list = github::ArtifactList::of_run(source.client, parse_integer(subject.id).value_or(0));
  try {
    list.read_all();
  } catch (const github::ApiError& error) {
    if (error.status != 404) throw;  // A run that GitHub does not know of has no artifacts.
  }
  std::vector<Parcel> parcels = find_parcels(list.items(), source.settings.artifact_patterns);
  // The rest only repeat these.
  std::erase_if(parcels, [](const Parcel& parcel) {
    return parcel.kind != Parcel::Kind::reports && parcel.kind != Parcel::Kind::leg;
  });
  return parcels;
}

/// Whether the names show that a later attempt of the same job has uploaded its results. What the
/// earlier one left, such as a cut-off report or an error at start-up, then no longer matters.
bool is_replaced(const Parcel& parcel, const History& content, const std::vector<Parcel>& all) {
  if (parcel.repeat < parcel.repeats) return true;
  // The shards of a step's own uploads have no name.
  const bool sharded =
      std::ranges::any_of(content.runs, [](const Run& run) { return !run.shards.empty(); });
  if (parcel.attempt == 0 || (parcel.kind == Parcel::Kind::leg && sharded)) return false;
  bool later = false;
  for (const Parcel& other : all) {
    if (&other == &parcel || other.variant != parcel.variant || other.shard != parcel.shard)
      continue;
    if (other.attempt == parcel.attempt) return false;
    later = later || other.attempt > parcel.attempt;
  }
  return later;
}

/// One variant's results so far, with the attempt that each test and shard is taken from.
struct LatestAttempt {
  RunInfo info;
  std::unordered_map<std::string, std::uint32_t> tests;
  std::unordered_map<std::string, std::uint32_t> shards;

  /// Whether the job that made `part` was run again.
  [[nodiscard]] bool supersedes(const History& part) const {
    const Run& run = part.runs.back();
    if (run.info.attempt == info.attempt) return false;
    const auto later = [&](const auto& attempts, const std::string& key) {
      const auto found = attempts.find(key);
      return found != attempts.end() && found->second > run.info.attempt;
    };
    const auto again =
        std::ranges::count_if(part.tests, [&](const Test& test) { return later(tests, test.id); });
    return again * 2 > std::ssize(part.tests) ||
           std::ranges::any_of(run.shards,
                               [&](const auto& shard) { return later(shards, shard.first); });
  }
};

/// A merge keeps one error for each test, and that may be the known one of two.
void join_errors(std::vector<History>& parts) {
  std::map<std::pair<std::string, std::string>, std::set<std::string>> errors;
  const auto each_failure = [&](const auto& visit) {
    for (History& part : parts) {
      Run& run = part.runs.back();
      for (Incident& one : run.incidents) {
        if (one.outcome != Outcome::failed) continue;
        visit(part.signatures, one, errors[{run.info.variant, part.tests[one.test].id}]);
      }
    }
  };
  each_failure(
      [](const auto& table, const Incident& one, auto& all) { all.insert(table[one.signature]); });
  each_failure([](auto& table, Incident& one, const auto& all) {
    if (all.size() < 2) return;
    const std::string joint = reports::joint_signature(all);
    one.signature = static_cast<SignatureIndex>(std::ranges::find(table, joint) - table.begin());
    if (one.signature == table.size()) table.push_back(joint);
  });
}

}  // namespace

OwnArtifacts read_own_artifacts(Source& source, const RunInfo& subject) {
  OwnArtifacts own;
  std::vector<Parcel> parcels;
  try {
    parcels = list_own_parcels(source, subject);
  } catch (const Error& error) {
    own.warnings.push_back(
        {"", fmt::format("This run's artifacts could not be listed. {}", error.what())});
    own.incomplete = true;
  }
  std::vector<Delivery> deliveries(parcels.size());
  parallel_for(parcels.size(), Courier::kWorkers, [&](std::size_t item, std::size_t) {
    deliveries[item] = source.courier.fetch(parcels[item], {}, &subject);
  });
  for (std::size_t item = 0; item < parcels.size(); ++item) {
    Delivery& delivery = deliveries[item];
    const github::Artifact& artifact = parcels[item].artifact;
    if (delivery.fate == Delivery::Fate::useless) {
      delivery.warnings.push_back({describe(artifact), "It has expired or was deleted."});
    }
    own.warnings.insert(own.warnings.end(), delivery.warnings.begin(), delivery.warnings.end());
    const bool replaced = is_replaced(parcels[item], delivery.content.history, parcels);
    const bool whole = delivery.fate == Delivery::Fate::read && !delivery.flawed;
    own.incomplete = own.incomplete || (!whole && !replaced);
    if (delivery.final()) {
      own.ledger.settled[artifact.id] = artifact.created_at.value_or(subject.started_at);
    }
    if (delivery.content.history.runs.empty()) continue;
    own.has_reports = own.has_reports || parcels[item].kind == Parcel::Kind::reports;
    own.ledger.unite(delivery.content.ledger);
    own.parts.push_back({std::move(delivery.content.history), replaced});
  }
  return own;
}

History latest_attempts(std::vector<OwnPart> parts) {
  std::erase_if(parts, [](const OwnPart& part) { return part.replaced; });
  std::ranges::stable_sort(parts, std::greater{}, [](const OwnPart& part) {
    return part.history.runs.back().info.attempt;
  });
  std::map<std::string, LatestAttempt> variants;
  std::vector<History> kept;
  for (auto& [part, replaced] : parts) {
    Run& run = part.runs.back();
    LatestAttempt& latest =
        variants.try_emplace(run.info.variant, LatestAttempt{run.info}).first->second;
    if (latest.supersedes(part)) continue;
    for (const Test& test : part.tests)
      latest.tests[test.id] = std::max(latest.tests[test.id], run.info.attempt);
    for (const auto& [label, size] : run.shards) latest.shards.try_emplace(label, run.info.attempt);
    run.info = latest.info;
    kept.push_back(std::move(part));
  }
  join_errors(kept);
  return history::merge(std::move(kept));
}

}  // namespace flaky::app::collect
