#include "collect/gather.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collect/history_branch.hpp"
#include "collect/uploads.hpp"
#include "collect/variants.hpp"
#include "support/or_warn.hpp"
#include "support/text.hpp"

namespace flaky::collect {
namespace {

/// Bounds on what a flood of forged or broken copies can cost.
constexpr std::size_t kMostCopiesTried = 30;
constexpr std::size_t kMostCopiesListed = 3000;

/// Finds and reads the copies of the whole history that trusted runs uploaded.
class HistoryCopies {
 public:
  explicit HistoryCopies(Backlog& backlog)
      : session_{backlog.session}, gathered_{backlog.gathered}, newest_{backlog.list} {}

  /// Reads the newest copy that is trusted and readable. Returns its artifact.
  std::optional<Artifact> read_newest() {
    while (const auto copy = next_untried()) {
      // The history branch, or the file that `fetch` adds to, may hold this copy already.
      if ((gathered_.has_whole_history && gathered_.is_processed(copy->artifact)) || read(*copy)) {
        gathered_.has_whole_history = true;
        return copy->artifact;
      }
    }
    return std::nullopt;
  }

  /// Reads the newest copy that release 1.1.0 uploaded, and returns when it was made. It has the
  /// named columns that a later copy in format 1 lacks.
  std::optional<Timestamp> read_last_of_release_1_1() {
    auto& processed = gathered_.stored.ledger.processed;
    for (const Candidate& copy : stored()) {
      if (!processed.contains(-copy.artifact.run_id) || tried_.size() >= kMostCopiesTried) continue;
      // Unmark it first, so that a later step tries again if this download fails.
      processed.erase(copy.artifact.id);
      if (read(copy)) return copy.artifact.created_at;
    }
    return std::nullopt;
  }

  /// Steps that ran at the same time each uploaded a copy that lacks the others' runs. This reads
  /// the copies that are not merged yet, and lists all copies in `Gathered::copies`.
  void read_diverged(const RequestBudget& budget) {
    const auto size = [&] {
      return gathered_.stored.history.runs.size() + gathered_.stored.ledger.processed.size();
    };
    const std::vector<Candidate> copies = stored();
    for (const Candidate& copy : copies) gathered_.copies.push_back(copy.artifact);
    for (const Candidate& copy : copies) {
      if (gathered_.is_processed(copy.artifact) || tried_.contains(copy.artifact.id)) continue;
      if (tried_.size() >= kMostCopiesTried || budget.left() < 2) break;
      const std::size_t before = size();
      // If a copy adds nothing but its own id, ours descends from it, and from all older ones too.
      if (read(copy) && size() <= before + 1) break;
    }
  }

 private:
  /// The copies that are listed so far, newest first.
  [[nodiscard]] std::vector<Candidate> listed() const {
    std::vector<Artifact> artifacts;
    std::set<std::int64_t> ids;
    for (const auto* list : {&newest_, &named_}) {
      for (const Artifact& artifact : list->items()) {
        if (!artifact.expired && ids.insert(artifact.id).second) artifacts.push_back(artifact);
      }
    }
    std::vector<Candidate> copies = find_candidates(artifacts, {});
    std::erase_if(copies,
                  [&](const Candidate& copy) { return !session_.runs.may_be_whole_history(copy); });
    return copies;
  }

  /// The same, after first requesting the copies by name if they may not all be listed yet.
  std::vector<Candidate> stored() {
    if (!newest_.finished() && !named_.started()) named_.read_page();
    return listed();
  }

  /// The newest copy that has not been tried, or nothing if none is left.
  std::optional<Candidate> next_untried() {
    while (tried_.size() < kMostCopiesTried) {
      const std::vector<Candidate> copies = listed();
      const auto next = std::ranges::find_if(
          copies, [&](const Candidate& copy) { return !tried_.contains(copy.artifact.id); });
      const bool all_listed =
          newest_.finished() || named_.finished() || named_.items().size() >= kMostCopiesListed;
      const bool in_order = named_.started() ? named_.newest_first() : newest_.newest_first();
      if (next != copies.end() && (all_listed || in_order)) return *next;
      if (all_listed) break;
      named_.read_page();
    }
    return std::nullopt;
  }

  /// Whether the copy is now part of the history.
  bool read(const Candidate& copy) {
    using Status = ReadResult::Status;
    tried_.insert(copy.artifact.id);
    ReadResult result = session_.reader.fetch(copy, gathered_.stored.ledger);
    gathered_.warn(std::move(result.warnings));
    gathered_.stored.unite(std::move(result.content));
    if (result.final()) gathered_.mark_processed(copy.artifact);
    if (result.whole_history && result.status == Status::read) return true;
    if (!gathered_.has_whole_history) {
      gathered_.interrupted = gathered_.interrupted || result.status == Status::failed;
      gathered_.whole_history_lost = gathered_.whole_history_lost ||
                                     result.status == Status::failed ||
                                     (result.whole_history && result.status != Status::unusable);
    }
    gathered_.newer_exists =
        gathered_.newer_exists || (result.whole_history && result.status == Status::newer);
    gathered_.met_bad_copy = gathered_.met_bad_copy || result.final();
    return false;
  }

  StoreSession& session_;
  Gathered& gathered_;
  /// As much of the list of all artifacts as has been read, which may be nothing.
  const ArtifactList& newest_;
  ArtifactList named_{session_.store.list_artifacts_named(kHistoryName)};
  std::set<std::int64_t> tried_;
};

/// Estimates the downloads. Our own uploads usually make their runs' reports unnecessary.
std::size_t likely_downloads(const std::vector<Candidate>& wanted) {
  const auto reports = static_cast<std::size_t>(
      std::ranges::count(wanted, Candidate::Kind::reports, &Candidate::kind));
  return std::max(reports, wanted.size() - reports);
}

/// Lists artifacts within the budget. Returns whether it has all that are needed and can be
/// reached.
bool list_enough(Backlog& backlog) {
  const Settings& settings = backlog.session.settings;
  const auto& marks = backlog.gathered.stored.ledger.complete_until;
  const auto mark = marks.find(backlog.setting);
  // Keep some requests for downloads, however many other artifacts there are to list.
  const std::uint64_t most_pages = std::max<std::uint64_t>(10, settings.request_budget / 2);
  ArtifactList& list = backlog.list;
  std::size_t wanted = 0;
  for (std::size_t pages = 1, seen = 0; !list.finished(); ++pages) {
    const std::span<const Artifact> all{list.items()};
    wanted += likely_downloads(
        backlog.wanted_of(backlog.candidates_in(all.subspan(std::exchange(seen, all.size())))));
    const bool ordered = list.newest_first();
    if (ordered && backlog.older_than(all.back(), settings.keep)) return true;
    if (mark != marks.end() && list.has_all_since(mark->second)) return true;
    if (pages >= most_pages) return true;
    if ((ordered && wanted >= backlog.budget.left()) || backlog.budget.left() <= pages / 2)
      return ordered && backlog.older_than(all.back(), backlog.needed_span());
    list.read_page();
  }
  return true;
}

void mark_progress(Backlog& backlog, const std::vector<Candidate>& unread) {
  Timestamp until{};
  for (const Artifact& artifact : backlog.list.items())
    until = std::max(until, artifact.created_at.value_or(until));
  for (const Candidate& candidate : unread)
    until =
        std::min(until, candidate.artifact.created_at.value_or(until) - std::chrono::seconds{1});
  auto& marks = backlog.gathered.stored.ledger.complete_until;
  if (unread.empty() || marks.contains(backlog.setting)) marks[backlog.setting] = until;
}

/// Reads every run that the history lacks, as far as the budget goes, and notes in the ledger how
/// far it is complete.
void read_backlog(Backlog& backlog, const ProgressReport& progress) {
  Gathered& gathered = backlog.gathered;
  bool listed_enough = false;
  try {
    listed_enough = list_enough(backlog);
  } catch (const Error& error) {
    gathered.warnings.push_back({"", error.what()});
  }
  const std::vector<Candidate> listed = backlog.candidates_in(backlog.list.items());
  std::vector<Candidate> wanted = backlog.wanted_of(listed);
  const auto within_reach = std::min<std::size_t>(wanted.size(), backlog.budget.left());
  backlog.session.runs.list(run_ids(std::span{wanted}.first(within_reach)),
                            backlog.budget.left() / 2);

  std::vector<Candidate> rest = load_runs(backlog, listed, std::move(wanted), progress);
  std::erase_if(rest, [&](const Candidate& candidate) {
    return backlog.older_than(candidate.artifact, backlog.needed_span());
  });
  gathered.unread = rest.size();
  gathered.partial = !listed_enough || !rest.empty();
  if (listed_enough) mark_progress(backlog, rest);
}

/// Reads the first page of all artifacts, and the records of their runs.
void start_listing(Backlog& backlog) {
  if (backlog.list.started()) return;
  backlog.list.read_page();
  std::set<std::int64_t> ids = run_ids(backlog.candidates_in(backlog.list.items()));
  if (backlog.subject != nullptr && !ids.empty())
    ids.insert(parse_integer(backlog.subject->run.id).value_or(0));
  backlog.session.runs.list(std::move(ids), 1);
}

/// Whether newer copies of the whole history must have expired: a later step on the default branch
/// finished long ago, yet this is the newest copy. The later runs' own artifacts can still be read.
bool is_outdated(const Artifact& whole, Backlog& backlog, Timestamp now) {
  if (whole.created_at > now - kShortLife) return false;
  if (!backlog.list.started()) backlog.list.read_page();
  return std::ranges::any_of(
      backlog.wanted_of(backlog.candidates_in(backlog.list.items())), [&](const Candidate& one) {
        const Artifact& upload = one.artifact;
        return one.kind != Candidate::Kind::reports &&
               upload.branch == backlog.session.default_branch && upload.run_id != whole.run_id &&
               upload.created_at >= whole.created_at && upload.created_at <= now - Days{1};
      });
}

/// Whether this step is the one in its default-branch run that updates the whole history.
bool has_turn_to_update(const Backlog& backlog, const std::optional<Artifact>& whole) {
  const Subject* subject = backlog.subject;
  const bool is_done = whole && std::to_string(whole->run_id) == subject->run.id;
  if (is_done && !subject->needs_every_run) return false;
  return !subject->in_a_matrix() || is_first_leg(backlog.session.store, subject->run);
}

/// A history in format 1 holds the runs that release 1.1.0 uploaded, but not their named columns.
/// Marks those uploads as unread, back to `since`. That release ended their names in `_format2`.
void forget_uploads_of_release_1_1(Backlog& backlog, Timestamp since) {
  backlog.list_since(since, backlog.budget.left() / 4);
  for (const Artifact& artifact : backlog.list.items()) {
    if (artifact.name.ends_with("_format2"))
      backlog.gathered.stored.ledger.processed.erase(artifact.id);
  }
}

void gather(Backlog& backlog, const GatherRequest& request) {
  StoreSession& session = backlog.session;
  Gathered& gathered = backlog.gathered;
  const Subject* subject = backlog.subject;
  if (subject != nullptr && subject->storable()) session.runs.trust_run(subject->run);

  gathered.updates_history = subject == nullptr || subject->trusted;

  // A step that will update the history needs the list anyway. So does one with no upload service:
  // its workflow uploads the history, under a name that only starts like ours.
  if (!session.store.can_upload() || subject == nullptr ||
      (subject->trusted && !subject->in_a_matrix()))
    start_listing(backlog);
  HistoryCopies copies{backlog};
  auto whole = copies.read_newest();
  if (!whole && !gathered.has_whole_history && !backlog.list.started()) {
    start_listing(backlog);
    whole = copies.read_newest();
  }
  gathered.has_newest_copy = !gathered.interrupted;
  gathered.interrupted = gathered.interrupted && !gathered.has_whole_history;

  history::Ledger& ledger = gathered.stored.ledger;
  // A history made with `merge` has no ledger. Assume that it is complete up to its upload.
  if (whole && ledger.complete_until.empty() && ledger.processed.size() == 1) {
    ledger.complete_until[backlog.setting] = whole->created_at.value_or(Timestamp{});
  }
  const bool lacks_columns = gathered.stored.from_format_1;
  const auto has_columns_until = lacks_columns ? copies.read_last_of_release_1_1() : std::nullopt;
  match_variants(gathered.stored);

  if (gathered.updates_history && subject != nullptr)
    gathered.updates_history = has_turn_to_update(backlog, whole);
  const bool another_step_updates =
      !gathered.updates_history && subject->trusted && !request.has_failure;
  const bool lacks_history =
      !gathered.has_whole_history || (whole && is_outdated(*whole, backlog, request.now));
  gathered.partial = ledger.complete_until.empty();
  if (!gathered.updates_history && (another_step_updates || !lacks_history)) return;

  start_listing(backlog);
  if (request.has_failure) backlog.budget.hold_back(backlog.budget.left() / 8);
  if (gathered.updates_history) copies.read_diverged(backlog.budget);
  if (gathered.updates_history && lacks_columns) {
    forget_uploads_of_release_1_1(backlog,
                                  has_columns_until.value_or(request.now - kLongestIdleTime));
  }
  read_backlog(backlog, request.progress);
}

std::string nothing_fetched(const StoreSession& session, const Gathered& gathered) {
  if (!gathered.warnings.empty()) {
    const Warning& first = gathered.warnings.front();
    return fmt::format("No run of {} could be read. {}{}{}", session.store.repository_name(),
                       first.file, first.file.empty() ? "" : ": ", first.message);
  }
  if (gathered.partial) {
    return fmt::format("No run of {} was reached within the request budget.",
                       session.store.repository_name());
  }
  return fmt::format(
      "{} has no artifact with test reports whose name matches {}. Name yours with --artifacts.",
      session.store.repository_name(), join(session.settings.artifact_patterns, ", "));
}

}  // namespace

void gather_past(Backlog& backlog, const GatherRequest& request) {
  Gathered& gathered = backlog.gathered;
  if (!or_warn(gathered.warnings, "Earlier runs could not be listed.",
               [&] { gather(backlog, request); })) {
    gathered.interrupted = !gathered.has_whole_history;
    gathered.partial = true;
  }
}

void clear_claimed_branch_commits(History& history) {
  const auto on_a_merge = [](const Run& run) { return !run.info.head_commit.empty(); };
  std::set<std::string_view> pushed;
  for (const Run& run : history.runs) {
    if (!on_a_merge(run)) pushed.insert(run.info.commit);
  }
  for (Run& run : history.runs) {
    if (on_a_merge(run) && pushed.contains(run.info.commit)) run.info.commit.clear();
  }
}

Gathered fetch_history(StoreSession& session, source::Repository& repository, history::Stored known,
                       Timestamp now, ProgressReport progress) {
  Gathered gathered{.stored = std::move(known)};
  gathered.has_whole_history = !gathered.stored.history.runs.empty();
  if (!session.settings.history_branch.empty()) HistoryBranch{session, repository}.read(gathered);
  Backlog backlog{session, gathered, nullptr};
  gather_past(backlog, {.now = now, .progress = std::move(progress)});
  clear_claimed_branch_commits(gathered.stored.history);
  if (gathered.stored.history.runs.empty() && gathered.warnings.empty() && !gathered.partial)
    throw NoReports{nothing_fetched(session, gathered)};
  if (gathered.stored.history.runs.empty()) throw Error{nothing_fetched(session, gathered)};
  match_variants(gathered.stored);
  if (gathered.partial) {
    gathered.warnings.push_back(
        {"",
         fmt::format("The history is partial: some artifacts did not fit in the request budget "
                     "or could not be had from {}. Run the same command again to go on with them.",
                     session.store.service_name())});
  }
  return gathered;
}

}  // namespace flaky::collect
