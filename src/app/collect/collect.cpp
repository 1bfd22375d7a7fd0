#include "app/collect/collect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "app/collect/branch.hpp"
#include "app/collect/gather.hpp"
#include "app/collect/notices.hpp"
#include "app/collect/own_run.hpp"
#include "app/collect/uploads.hpp"
#include "app/collect/variants.hpp"
#include "app/collect/wrapping.hpp"
#include "history/merge.hpp"
#include "history/prune.hpp"
#include "support/files.hpp"

namespace flaky::app {
namespace collect {
namespace {

/// Runs from `merge`, or from a server that tells no workflow, belong to the only one there is.
void assume_sole_workflow(History& past, std::vector<OwnPart>& own) {
  std::vector<History*> all{&past};
  for (OwnPart& part : own) all.push_back(&part.history);
  std::set<std::string> workflows;
  for (const History* history : all) {
    for (const Run& run : history->runs) workflows.insert(run.info.workflow);
  }
  if (workflows.erase("") == 0 || workflows.size() != 1) return;
  for (History* history : all) {
    for (Run& run : history->runs) run.info.workflow = *workflows.begin();
  }
}

History without(History history, const History& current) {
  std::erase_if(history.runs, [&](const Run& run) {
    return std::ranges::any_of(current.runs, [&](const Run& own) {
      return run.info.id == own.info.id && run.info.attempt == own.info.attempt &&
             run.info.variant == own.info.variant;
    });
  });
  return history;
}

}  // namespace
}  // namespace collect

struct Collector::State {
  const Event& event;
  const Environment& environment;
  Timestamp now;
  collect::Source source;
  collect::HistoryBranch branch{source};
  collect::Haul haul;

  /// The subject's results, as they were read.
  collect::OwnArtifacts own;
  History own_runs;
  bool from_disk = false;
  bool branch_works = false;

  [[nodiscard]] bool has_branch() const { return !source.settings.history_branch.empty(); }
  [[nodiscard]] bool storable() const {
    return !event.fork && !collect::may_relay_a_fork(event.subject.event);
  }

  void gather_past(RunInfo subject) {
    // However many legs the run has, reading them is not the history's cost.
    constexpr std::uint64_t kOwnRunRequests = 2;
    collect::Errand errand{.thorough = event.trusted,
                           .subject = std::move(subject),
                           .subject_storable = storable(),
                           .spent = from_disk ? 0 : kOwnRunRequests,
                           .now = now};
    for (const auto& [id, created_at] : own.ledger.settled) errand.in_hand.insert(id);
    if (from_disk) collect::note_leg(haul.stored.ledger, *errand.subject);
    if (has_branch()) branch_works = branch.read(haul);
    collect::gather(source, errand, haul);
  }

  /// By GitHub's record of the run, as any later step will see it.
  void date_own_run() {
    for (auto& [part, replaced] : own.parts) {
      RunInfo& info = part.runs.back().info;
      info = source.runs.at_attempt(info, info.attempt);
      collect::redate(part);
    }
  }

  /// Joins the subject's runs to the past, which shows how their variants line up.
  void join_own_run(Collected& collected) {
    date_own_run();
    collect::assume_sole_workflow(haul.stored.history, own.parts);
    if (from_disk) collect::note_leg(own.ledger, own.parts.front().history.runs.front().info);
    std::vector<History> every_attempt;
    every_attempt.reserve(own.parts.size());
    for (const collect::OwnPart& part : own.parts) every_attempt.push_back(part.history);
    own_runs = history::merge(std::move(every_attempt));

    history::Stored scratch = storable() ? history::Stored{} : haul.stored;
    history::Stored& joined = storable() ? haul.stored : scratch;
    joined.unite({own_runs, own.ledger});
    collect::line_up(joined);
    for (auto& [part, replaced] : own.parts) collect::rename_variants(part, joined.ledger);
    collected.current = collect::latest_attempts(std::move(own.parts));
    history::prune(haul.stored, source.settings.keep, now);
    collected.past = collect::without(haul.stored.history, collected.current);
    collect::rename_variants(collected.past, joined.ledger);
    if (!from_disk) return;
    if (auto warning =
            collect::unmatched_leg_warning(joined, collected.current.runs.front().info)) {
      haul.warnings.push_back(std::move(*warning));
    }
  }

  template <class Step>
  void attempt(std::string_view failure, const Step& step) {
    try {
      step();
    } catch (const Error& error) {
      haul.warnings.push_back({"", fmt::format("{} {}", failure, error.what())});
    }
  }

  /// A relay's uploads would count as its own run's, and nobody would believe them.
  [[nodiscard]] bool uploads_own_run() const {
    return storable() && !event.relayed() && (from_disk || own.has_reports);
  }
  [[nodiscard]] bool uploads_whole() const {
    return event.trusted && !haul.interrupted && !haul.newer_exists &&
           !haul.stored.history.runs.empty();
  }
};

Collector::Collector(github::Client& client, const Event& event, CollectSettings settings,
                     const Environment& environment, Timestamp now)
    : state_{
          new State{event,
                    environment,
                    now,
                    {client, std::move(settings), event.repository_url(), event.default_branch}}} {}

Collector::~Collector() = default;

Collected Collector::collect(History on_disk) {
  State& state = *state_;
  state.from_disk = !on_disk.runs.empty();
  const RunInfo subject = state.from_disk ? on_disk.runs.front().info : state.event.subject;
  if (state.from_disk) {
    state.own.parts.push_back({std::move(on_disk)});
  } else {
    state.own = collect::read_own_artifacts(state.source, subject);
    state.haul.warn(state.own.warnings);
  }
  state.gather_past(subject);

  Collected collected;
  state.join_own_run(collected);
  const collect::Haul& haul = state.haul;
  const bool nothing_came = haul.read == 0 && haul.partial;
  collected.current_incomplete = state.own.incomplete;
  collected.history_read = haul.has_whole || !(haul.whole_lost || haul.interrupted || nothing_came);
  collected.partial = haul.partial;
  collected.notices = collect::history_notices(haul, state.event, state.source.settings);
  collected.warnings = std::exchange(state.haul.warnings, {});
  std::ranges::stable_sort(collected.warnings, {}, &Warning::file);
  return collected;
}

StoreResult Collector::store(const std::filesystem::path& history_file) {
  State& state = *state_;
  collect::Haul& haul = state.haul;
  github::Client& client = state.source.client;
  const auto service = client.dry_run()
                           ? std::nullopt
                           : github::UploadService::find(client, state.environment, state.now);
  if (service && state.uploads_own_run()) {
    state.attempt("This run's results were not stored.", [&] {
      const auto leg =
          state.from_disk ? std::optional{state.own_runs.runs.front().info.variant} : std::nullopt;
      collect::upload_own_run(*service, state.own_runs, leg, state.branch_works, haul, state.now);
    });
  }
  const std::string file = history::encode(haul.stored.history, haul.stored.ledger);
  write_file(history_file, file);

  StoreResult result;
  if (service && state.uploads_whole()) {
    state.attempt("The history was not uploaded.", [&] {
      const bool lasting = collect::upload_whole(*service, file, haul, state.now);
      const Days life = service->granted(collect::kQuietSpell);
      if (lasting && life < collect::kQuietSpell && !state.has_branch()) {
        result.notices.push_back(collect::short_retention_notice(life));
      }
    });
  }
  if (client.dry_run()) return result;
  if (state.has_branch() && state.storable() && !haul.stored.history.runs.empty()) {
    state.attempt(
        fmt::format("The history branch {} was not updated.", state.source.settings.history_branch),
        [&] { state.branch.write(haul, state.now); });
  } else if (!service && (state.uploads_own_run() || state.uploads_whole())) {
    result.notices.push_back(collect::no_service_notice());
  }
  result.warnings = std::exchange(haul.warnings, {});
  return result;
}

std::optional<std::string> upload_file(github::Client& client, const Event& event,
                                       const Environment& environment, Timestamp now,
                                       std::string_view artifact_name, std::string_view file_name,
                                       std::string_view content, Days life) {
  const auto service = github::UploadService::find(client, environment, now);
  if (!service || client.dry_run()) return std::nullopt;
  const auto id = service->upload(artifact_name, collect::zip_of(file_name, content), life);
  if (!id) return std::nullopt;
  const std::string run = fmt::format("{}/actions/runs/{}", event.repository_url(), event.run_id);
  return *id > 0 ? fmt::format("{}/artifacts/{}", run, *id) : run + "#artifacts";
}

}  // namespace flaky::app
