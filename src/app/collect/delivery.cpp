#include "app/collect/delivery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "app/collect/variants.hpp"
#include "app/collect/wrapping.hpp"
#include "history/prune.hpp"
#include "reports/inputs.hpp"

namespace flaky::app::collect {
namespace {

/// The artifact's content is at fault, not its journey.
class BadArtifact : public Error {
 public:
  using Error::Error;
};

history::Stored unwrap_histories(std::string_view bytes, const Limits& limits) {
  try {
    history::Stored all;
    const auto files = history_files_in(bytes, limits);
    if (files.empty()) throw Error{"It is damaged: it holds no history file."};
    for (const std::string& file : files) {
      all.unite(history::decode_with_ledger(file, "It", limits));
    }
    return all;
  } catch (const history::NewerHistory&) {
    throw;
  } catch (const Error& error) {
    throw BadArtifact{error.what()};
  }
}

/// GitHub's record, with what only the step could know.
RunInfo overruled(const RunInfo& claim, RunInfo record) {
  record.variant = claim.variant;
  if (record.workflow.empty()) record.workflow = claim.workflow;
  if (record.event.empty()) record.event = claim.event;
  if (record.commit.empty()) {
    record.commit = claim.commit;
    if (!record.pull_request) record.pull_request = claim.pull_request;
  }
  if (claim.branch == "refs/tags/" + record.branch) record.branch = claim.branch;
  return record;
}

}  // namespace

std::string describe(const github::Artifact& artifact) {
  return fmt::format("artifact {} of run {}", artifact.name, artifact.run_id);
}

std::string variant_of(const Parcel& parcel, const std::string& workflow,
                       const history::Ledger& legs) {
  const std::string& numbered = parcel.numbered_variant;
  return numbered != parcel.variant && names_a_leg(legs, workflow, numbered) ? numbered
                                                                             : parcel.variant;
}

void redate(History& history) {
  if (history.runs.empty()) return;
  const Timestamp first = history.runs.front().info.started_at;
  const Timestamp last = history.runs.back().info.started_at;
  for (Test& test : history.tests) {
    test.first_seen = first;
    test.last_seen = last;
    if (test.last_passed != Timestamp{}) test.last_passed = last;
  }
  for (auto& [key, sample] : history.samples) sample.seen_at = last;
}

void Courier::keep_own_results(const Parcel& parcel, const RunInfo& origin,
                               history::Stored& content) {
  content.ledger = {};
  history::drop_runs(content.history, [&](const Run& run) {
    return run.info.id != origin.id || run.info.attempt > origin.attempt || run.info.attempt == 0;
  });
  for (Run& run : content.history.runs) {
    const bool earlier = parcel.kind != Parcel::Kind::leg && run.info.attempt < origin.attempt;
    run.info = overruled(run.info, earlier ? runs_.at_attempt(origin, run.info.attempt) : origin);
    if (parcel.kind == Parcel::Kind::leg) note_leg(content.ledger, run.info);
  }
  content.unite({});  // The new times and attempts may change the runs' order.
  redate(content.history);
}

void Courier::read(const Parcel& parcel, const Provenance& origin, const history::Ledger& legs,
                   Delivery& delivery) {
  const github::Artifact& artifact = parcel.artifact;
  const bool reports = parcel.kind == Parcel::Kind::reports;
  const std::uint64_t most = reports ? limits_.archive_bytes : limits_.report_bytes;
  if (artifact.size > most) {
    throw BadArtifact{fmt::format("It is over {} MB. Raise --max-{}-mb to read it.",
                                  most / kMegabyte, reports ? "archive" : "report")};
  }
  const ByteGate::Pass pass{gate_, artifact.size};
  const auto bytes = github::download_artifact(client_, artifact.id, most);
  if (!bytes) return;
  if (reports) {
    RunInfo info = origin.info;
    info.variant = variant_of(parcel, info.workflow, legs);
    const std::string shard = info.variant == parcel.variant ? parcel.shard : "";
    auto reading = reports::read_artifact(*bytes, describe(artifact), info, shard, limits_);
    delivery.warnings = std::move(reading.warnings);
    delivery.flawed = reading.unreadable > 0;
    // A run of which nothing could be read is no run.
    if (reading.reports > 0) delivery.content.history = std::move(reading.history);
  } else {
    delivery.content = unwrap_histories(*bytes, limits_);
    if (!delivery.whole) keep_own_results(parcel, origin.info, delivery.content);
  }
  delivery.fate = Delivery::Fate::read;
}

Delivery Courier::fetch(const Parcel& parcel, const history::Ledger& legs, const RunInfo* subject) {
  Delivery delivery;
  const auto give_up = [&](Delivery::Fate fate, const Error& error) {
    delivery.fate = fate;
    delivery.warnings.push_back({describe(parcel.artifact), error.what()});
  };
  try {
    if (parcel.artifact.expired) return delivery;
    const Provenance origin =
        subject != nullptr ? Provenance{Standing::own_results, runs_.trace_within(*subject, parcel)}
                           : runs_.trace(parcel);
    delivery.whole =
        parcel.kind == Parcel::Kind::history && origin.standing == Standing::whole_history;
    if (origin.standing != Standing::nothing) read(parcel, origin, legs, delivery);
  } catch (const history::NewerHistory& error) {
    give_up(Delivery::Fate::newer, error);
  } catch (const BadArtifact& error) {
    give_up(Delivery::Fate::bad, error);
  } catch (const Error& error) {
    give_up(Delivery::Fate::failed, error);
  }
  return delivery;
}

}  // namespace flaky::app::collect
