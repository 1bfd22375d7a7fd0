#include "collect/collector.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "collect/artifact_reader.hpp"
#include "collect/gather.hpp"
#include "collect/gathered.hpp"
#include "collect/history_branch.hpp"
#include "collect/own_run.hpp"
#include "collect/uploads.hpp"
#include "collect/variants.hpp"
#include "history/cells.hpp"
#include "history/merge.hpp"
#include "history/prune.hpp"
#include "support/files.hpp"
#include "support/or_warn.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::collect {
namespace {

constexpr std::size_t kMostNamed = 5;

/// The ids of re-run CI runs whose first attempt is missing from the history.
std::vector<std::string> runs_with_gaps(const Gathered& gathered, const Subject& subject) {
  // While artifacts are left unread, one of them may be the attempt that is missing.
  std::set<std::string> gaps = gathered.unread == 0 ? gathered.reruns : std::set<std::string>{};
  if (subject.run.attempt > 1 && !subject.fork && !gathered.earlier_attempt_listed) {
    gaps.insert(subject.run.id);
  }
  for (const Run& run : gathered.stored.history.runs) {
    if (run.info.attempt == 1) gaps.erase(run.info.id);
  }
  return {gaps.begin(), gaps.end()};
}

std::string first_run_notice(const StoreSession& session) {
  return fmt::format(
      "There is no history yet, apart from this run. It builds up as this step "
      "runs, and needs the step to run on pushes to {} too. To start from earlier runs, set the "
      "input 'artifacts' to the names of the artifacts that hold their reports (now {}).",
      session.default_branch, join(session.settings.artifact_patterns, ", "));
}

std::string unverifiable_notice(const Gathered& gathered, const StoreSession& session) {
  return fmt::format(
      "Earlier runs left {}, but the server does not tell whether they tested this repository's "
      "code or a fork's, so they are not trusted. {}",
      count_of(gathered.unverifiable, "artifact"),
      session.settings.history_branch.empty()
          ? "Set the input 'history-branch' to keep a history here."
          : "The history branch fills from this run on.");
}

std::string partial_notice(const Gathered& gathered, const Subject& subject,
                           const StoreSession& session) {
  if (!gathered.updates_history && (gathered.has_whole_history || subject.trusted)) {
    return fmt::format("The history is partial: steps on {} are still filling it in.",
                       session.default_branch);
  }
  return fmt::format(
      "The history is partial: {} read, and the rest did not fit in the request budget or could "
      "not be had from {}. The next step on {} goes on with them.",
      count_of(gathered.read, "artifact") + (gathered.read == 1 ? " was" : " were"),
      session.store.service_name(), session.default_branch);
}

std::vector<std::string> history_notices(const Gathered& gathered, const Subject& subject,
                                         const StoreSession& session) {
  std::vector<std::string> notices;
  if (gathered.interrupted) return notices;
  const bool has_past = std::ranges::any_of(
      gathered.stored.history.runs, [&](const Run& run) { return run.info.id != subject.run.id; });
  if (gathered.partial) {
    notices.push_back(partial_notice(gathered, subject, session));
  } else if (!has_past && gathered.unverifiable > 0) {
    notices.push_back(unverifiable_notice(gathered, session));
  } else if (!has_past && !gathered.whole_history_lost) {
    notices.push_back(first_run_notice(session));
  } else if (!gathered.has_whole_history && !subject.trusted) {
    notices.push_back(fmt::format(
        "No stored history was found, so this step read {}. Run the step on pushes to {} or on a "
        "schedule too: it then stores the history, and other steps need only a few requests.",
        count_of(gathered.read, "earlier artifact"), session.default_branch));
  }
  if (const auto gaps = runs_with_gaps(gathered, subject); !gaps.empty()) {
    notices.push_back(fmt::format(
        "The history has a gap: the first attempt of run {} left no results. \"Re-run all jobs\" "
        "hides earlier attempts' artifacts{}.",
        join_some(gaps, kMostNamed, ", "),
        session.settings.history_branch.empty() ? "; set the input 'history-branch' to keep them"
                                                : ""));
  }
  return notices;
}

std::string no_service_notice() {
  return fmt::format(
      "This runner has no artifact upload service, so the history was not uploaded. Add a step "
      "that uploads the output 'history-file' as the artifact '{}', or set the input "
      "'history-branch'.",
      kHistoryName);
}

std::string short_retention_notice(Days retention) {
  return fmt::format(
      "This repository keeps artifacts for {}, so a longer quiet spell would lose the history. Set "
      "the input 'history-branch' to keep it for good.",
      count_of(static_cast<std::uint64_t>(retention.count()), "day"));
}

/// Warns if the leg has no past under its own name, but other variants ran its tests.
std::optional<Warning> unmatched_leg_warning(const history::Stored& stored, const RunInfo& leg) {
  const auto quoted = [](const std::string& variant) { return "'" + variant + "'"; };
  std::vector<std::string> others = unmatched_variants(stored, leg);
  if (others.empty()) return std::nullopt;
  std::ranges::transform(others, others.begin(), quoted);
  return Warning{
      "",
      fmt::format("This job's variant, {}, cannot be matched with those that earlier artifacts' "
                  "names give ({}), so their runs stay apart. If it is one of them, set the "
                  "input 'variant' to that.",
                  quoted(leg.variant), join_some(std::move(others), kMostNamed, ", "))};
}

/// Runs from `merge`, or from a server that does not name workflows, have no workflow. If all other
/// runs have the same one, give it to them too.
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

/// With `retried`, also adds the tests that passed on a retry.
void add_failed_tests(const History& results, bool retried, FailuresToJudge& to_judge) {
  for (const Run& run : results.runs) {
    for (const Incident& incident : run.incidents) {
      if (retried || incident.outcome == Outcome::failed)
        to_judge.failed.insert(results.tests[incident.test].id);
    }
  }
}

}  // namespace

struct Collector::State {
  Subject subject;
  Timestamp now;
  StoreSession session;
  source::Repository& repository;
  HistoryBranch branch{session, repository};
  Gathered gathered;
  /// Nothing until the past has been read.
  std::optional<Backlog> backlog;
  /// The failed tests whose earlier results are already loaded.
  std::optional<FailuresToJudge> loaded_for;
  bool lacks_needed_runs = false;
  /// The subject's results, as they were read.
  OwnArtifacts own;
  History own_runs;
  bool from_disk = false;
  bool is_preview = false;
  bool branch_works = false;

  [[nodiscard]] bool has_branch() const { return !session.settings.history_branch.empty(); }

  void read_past(FailuresToJudge to_judge) {
    if (!backlog) {
      backlog.emplace(session, gathered, &subject);
      for (const auto& [id, created_at] : own.ledger.processed) backlog->in_hand.insert(id);
      RunInfo leg = subject.run;
      leg.variant = subject.leg.variant;
      if (from_disk) note_leg(gathered.stored.ledger, leg);
      if (has_branch()) branch_works = branch.read(gathered);
      gather_past(*backlog, {.has_failure = !to_judge.failed.empty(), .now = now});
    }
    if (loaded_for && std::ranges::includes(loaded_for->failed, to_judge.failed)) return;
    const bool has_failure = !to_judge.failed.empty();
    const bool complete = or_warn(gathered.warnings,
                                  has_failure ? "Can't tell whose this run's failures are."
                                              : "The history lacks earlier attempts.",
                                  [&] { read_needed_results(*backlog, to_judge); });
    lacks_needed_runs = lacks_needed_runs || (has_failure && !complete);
    loaded_for = std::move(to_judge);
    clear_claimed_branch_commits(gathered.stored.history);
  }

  /// Takes the run's time from the store's record, so that later steps see the same time.
  void date_own_run() {
    for (auto& [part, replaced] : own.parts) {
      RunInfo& info = part.runs.back().info;
      info = session.runs.at_attempt(info, info.attempt);
      redate(part);
    }
  }

  /// Merges the subject's runs with the past, and matches their variants with the past's.
  void join_own_run(Collected& collected) {
    date_own_run();
    assume_sole_workflow(gathered.stored.history, own.parts);
    if (from_disk) note_leg(own.ledger, own.parts.front().history.runs.front().info);
    own_runs = history::merge(transformed(own.parts, &OwnPart::history));

    const bool stores_it = subject.storable() && !is_preview;
    history::Stored scratch = stores_it ? history::Stored{} : gathered.stored;
    history::Stored& joined = stores_it ? gathered.stored : scratch;
    joined.unite({own_runs, own.ledger});
    match_variants(joined);
    for (auto& [part, replaced] : own.parts) rename_variants(part, joined.ledger);
    collected.current = latest_attempts(std::move(own.parts));
    history::prune(gathered.stored, session.settings.keep, now);
    collected.past = without(gathered.stored.history, collected.current);
    rename_variants(collected.past, joined.ledger);
    if (!from_disk || is_preview) return;
    if (auto warning = unmatched_leg_warning(joined, collected.current.runs.front().info)) {
      gathered.warnings.push_back(std::move(*warning));
    }
  }

  /// A step that judges another run (`relayed`) must not upload its results, since they would be
  /// attributed to the step's own run.
  [[nodiscard]] bool uploads_own_run() const {
    return subject.storable() && !subject.relayed && (from_disk || own.has_reports);
  }
  [[nodiscard]] bool uploads_whole_history() const {
    return gathered.updates_history && !gathered.interrupted && !gathered.newer_exists &&
           !gathered.stored.history.runs.empty();
  }
};

Collector::Collector(RunStore& store, source::Repository& repository, Clock& clock, Subject subject,
                     Settings settings, Timestamp now)
    : state_{new State{.subject = std::move(subject),
                       .now = now,
                       .session{store, std::move(settings), clock},
                       .repository = repository}} {}

Collector::~Collector() = default;

Collected Collector::preview(History first_results) {
  state_->is_preview = true;
  Collected collected = collect(std::move(first_results));
  state_->is_preview = false;
  state_->own = {};
  return collected;
}

Collected Collector::collect(History on_disk) {
  State& state = *state_;
  state.from_disk = !on_disk.runs.empty();
  if (state.from_disk) {
    state.own.parts.push_back({std::move(on_disk)});
  } else if (!state.backlog && !state.is_preview) {
    state.own = read_own_artifacts(state.session, state.subject.run);
    state.gathered.warn(state.own.warnings);
  }
  FailuresToJudge to_judge{.whole_run = !state.from_disk && !state.is_preview};
  for (const OwnPart& part : state.own.parts) {
    if (!part.replaced) add_failed_tests(part.history, state.is_preview, to_judge);
  }
  state.read_past(std::move(to_judge));

  Collected collected{.lacks_needed_runs = state.lacks_needed_runs,
                      .updates_history = state.gathered.updates_history};
  state.join_own_run(collected);
  const Gathered& gathered = state.gathered;
  const bool nothing_came = gathered.read == 0 && gathered.partial;
  collected.current_incomplete = state.own.incomplete;
  collected.history_read = gathered.has_whole_history ||
                           !(gathered.whole_history_lost || gathered.interrupted || nothing_came);
  collected.partial = gathered.partial;
  collected.notices = history_notices(gathered, state.subject, state.session);
  collected.warnings = std::exchange(state.gathered.warnings, {});
  std::ranges::stable_sort(collected.warnings, {}, &Warning::file);
  return collected;
}

void Collector::add_to_own_run(const NamedColumns& cells) {
  State& state = *state_;
  if (cells.empty() || state.own_runs.runs.empty()) return;
  Run& own = state.own_runs.runs.back();
  history::join_cells(state.own_runs, own.named, cells);
  History& stored = state.gathered.stored.history;
  const auto copy = std::ranges::find_if(stored.runs, [&](const Run& run) {
    return run.info.id == own.info.id && run.info.attempt == own.info.attempt;
  });
  if (copy != stored.runs.end()) history::join_cells(stored, copy->named, cells);
}

void Collector::add_to_every_variant(const NamedColumns& cells) {
  const RunInfo& subject = state_->subject.run;
  const auto variant_of_run = [&](const Run& run) {
    return matched_variant(state_->gathered.stored.ledger, run.info.workflow, run.info.variant);
  };
  for (History* history : {&state_->own_runs, &state_->gathered.stored.history}) {
    for (Run& run : history->runs) {
      // `own_runs` has the variants as they were read, and the stored history as they were matched.
      const auto is_it = [&](const Run& own) { return variant_of_run(own) == variant_of_run(run); };
      if (run.info.id == subject.id && run.info.attempt == subject.attempt &&
          std::ranges::any_of(state_->own_runs.runs, is_it))
        history::join_cells(*history, run.named, cells);
    }
  }
}

StoreResult Collector::store(const fs::path& history_file) {
  State& state = *state_;
  Gathered& gathered = state.gathered;
  RunStore& store = state.session.store;
  if (store.can_upload() && state.uploads_own_run()) {
    or_warn(gathered.warnings, "This run's results were not stored.", [&] {
      const auto leg = state.from_disk ? std::optional{state.subject.leg} : std::nullopt;
      upload_own_run(store, state.own_runs, leg, state.branch_works, gathered, state.now);
    });
  }
  const std::string file = history::encode(gathered.stored.history, gathered.stored.ledger);
  write_file(history_file, file);

  StoreResult result;
  if (store.can_upload() && state.uploads_whole_history()) {
    or_warn(gathered.warnings, "The history was not uploaded.", [&] {
      const bool lasting = upload_whole_history(store, file, gathered, state.now);
      const Days life = store.granted_life(kLongestIdleTime);
      if (lasting && life < kLongestIdleTime && !state.has_branch()) {
        result.notices.push_back(short_retention_notice(life));
      }
    });
  }
  if (store.dry_run()) return result;
  if (state.has_branch() && state.subject.storable() && !gathered.stored.history.runs.empty()) {
    or_warn(gathered.warnings,
            fmt::format("The history branch {} was not updated.",
                        state.session.settings.history_branch),
            [&] { state.branch.write(gathered, state.now); });
  } else if (state.session.settings.upload && !store.can_upload() &&
             (state.uploads_own_run() || state.uploads_whole_history())) {
    result.notices.push_back(no_service_notice());
  }
  result.warnings = std::exchange(gathered.warnings, {});
  return result;
}

}  // namespace flaky::collect
