#include "collect/gather.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "collect/history_copies.hpp"
#include "collect/shortlist.hpp"
#include "collect/variants.hpp"
#include "support/or_warn.hpp"
#include "support/text.hpp"

namespace flaky::collect {
namespace {

/// What a pull request's step spends on the history, unless it has a failure to judge.
constexpr std::uint64_t kLightStepRequests = 7;
constexpr std::uint64_t kLightStepBytes = 100 * kMegabyte;
/// A history that covers this many windows is complete. Older runs are read only if they fit in.
constexpr int kWindowsNeeded = 2;
/// So many artifacts in a row with no new run among them show that the rest of a list is known too.
constexpr std::size_t kSettledStretch = 20;
/// A list by id is in order of time only to within an hour or so.
constexpr std::chrono::hours kLongestIdLag{3};

std::set<std::int64_t> run_ids(std::span<const Candidate> candidates) {
  std::set<std::int64_t> ids;
  for (const Candidate& candidate : candidates) ids.insert(candidate.artifact.run_id);
  return ids;
}

/// Only its step can tell a pull request's merge commit. Claiming a branch's commit would make its
/// failures look like proof that the branch's tests are flaky.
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

}  // namespace

class Gatherer {
 public:
  Gatherer(Repository& repository, GatherRequest request, Gathered& gathered)
      : repository_{repository},
        request_{std::move(request)},
        gathered_{gathered},
        budget_{repository.store, repository.clock},
        list_{repository.store.list_artifacts()},
        setting_{lowercase(repository.store.repository_name()) + " " +
                 join(repository.settings.artifact_patterns, " ")} {}

  void run() {
    if (request_.subject && request_.subject_storable)
      repository_.runs.vouch_for(*request_.subject);
    list_.read_page();
    allow_whole_budget();
    HistoryCopies copies{repository_, gathered_, list_};
    std::set<std::int64_t> ids = run_ids(candidates_in(list_.items()));
    if (request_.subject && !ids.empty())
      ids.insert(parse_integer(request_.subject->id).value_or(0));
    repository_.runs.list(std::move(ids), 1);
    const auto whole = copies.read_newest();
    has_newest_copy_ = !gathered_.interrupted;
    gathered_.interrupted = gathered_.interrupted && !gathered_.has_whole_history;
    history::Ledger& ledger = gathered_.stored.ledger;
    // A history that somebody made with `merge` has no ledger, and is taken at its word.
    if (whole && ledger.complete_until.empty() && ledger.settled.size() == 1) {
      ledger.complete_until[setting_] = whole->created_at.value_or(Timestamp{});
      ledger.complete_in_full_until = ledger.complete_until;
    }
    line_up(gathered_.stored);
    if (request_.thorough) copies.read_diverged(budget_);
    if (request_.thorough || !gathered_.has_whole_history || (whole && is_outdated(*whole))) {
      read_everything();
    } else {
      read_most_relevant();
      allow_whole_budget();
    }
  }

  /// Throws what is missing, and what to do about it.
  void read_needed(const std::string& base_branch) {
    if (!has_newest_copy_) {
      throw Error{"The newest stored history could not be had. Re-run this job."};
    }
    const bool listed_enough = list_since_complete();
    const std::vector<Candidate> listed = candidates_in(list_.items());
    const auto needed = [&] {
      std::vector<Candidate> unread = wanted_of(listed);
      std::erase_if(unread, [&](const Candidate& one) { return gathered_.settled(one.artifact); });
      return needed_to_judge(repository_, gathered_.stored, *request_.subject, base_branch,
                             std::move(unread));
    };
    RunLoader{repository_, gathered_, budget_, listed, {}}.load(needed());
    if (listed_enough && needed().empty()) return;
    throw Error{fmt::format(
        "The latest results of {}, or this change's earlier ones, could not all be read. {}",
        base_branch,
        budget_.left() < 2 ? fmt::format("Raise the input 'request-budget', or re-run this job "
                                         "after the next run on {}.",
                                         repository_.default_branch)
                           : "Re-run this job.")};
  }

 private:
  void allow_whole_budget() {
    budget_.limit_to(repository_.settings.request_budget,
                     repository_.settings.limits.archive_bytes);
  }

  /// Returns whether the list has come down to where the history is complete, or needs no more.
  bool list_since_complete() {
    const auto& marks = gathered_.stored.ledger.complete_until;
    const auto mark = marks.find(setting_);
    const auto is_known_ground = [&](const Artifact& artifact) {
      return older_than(artifact, needed()) ||
             (mark != marks.end() &&
              artifact.created_at.value_or(Timestamp::max()) < mark->second - kLongestIdLag);
    };
    while (!list_.finished() && !(list_.newest_first() && is_known_ground(list_.items().back()))) {
      if (budget_.left() == 0) return false;
      list_.read_page();
    }
    return true;
  }

  [[nodiscard]] std::vector<Candidate> candidates_in(std::span<const Artifact> artifacts) const {
    return find_candidates(artifacts, repository_.settings.artifact_patterns);
  }

  [[nodiscard]] bool usable(const Candidate& candidate) const {
    const Artifact& artifact = candidate.artifact;
    const bool barred = !request_.subject_storable && request_.subject &&
                        std::to_string(artifact.run_id) == request_.subject->id;
    return !artifact.expired && artifact.run_id != 0 && artifact.fork != true && !barred &&
           !repository_.runs.may_be_whole_history(candidate);
  }

  /// Ages count from the newest result, so that a quiet repository's past is still found.
  void note_newest(std::span<const Candidate> candidates) {
    for (const Candidate& candidate : candidates) {
      if (usable(candidate)) newest_ = std::max(newest_, candidate.artifact.created_at);
    }
  }

  [[nodiscard]] bool older_than(const Artifact& artifact, Days age) const {
    return newest_ && artifact.created_at && *artifact.created_at < *newest_ - age;
  }

  [[nodiscard]] std::vector<Candidate> wanted_of(std::vector<Candidate> candidates) {
    note_newest(candidates);
    std::erase_if(candidates, [&](const Candidate& candidate) {
      return !usable(candidate) || gathered_.settled_in_full(candidate.artifact) ||
             request_.in_hand.contains(candidate.artifact.id) ||
             older_than(candidate.artifact, repository_.settings.keep);
    });
    return candidates;
  }

  /// A later default-branch step has long been done, and yet this is the newest copy: the short
  /// lives of the later ones have run out. Their runs are still there to be read.
  bool is_outdated(const Artifact& whole) {
    return std::ranges::any_of(
        wanted_of(candidates_in(list_.items())), [&](const Candidate& candidate) {
          const Artifact& upload = candidate.artifact;
          return candidate.kind != Candidate::Kind::reports &&
                 upload.branch == repository_.default_branch && upload.run_id != whole.run_id &&
                 upload.created_at >= whole.created_at &&
                 upload.created_at <= request_.now - Days{1};
        });
  }

  void read_most_relevant() {
    const RunInfo& subject = *request_.subject;
    gathered_.partial = gathered_.stored.ledger.complete_until.empty();
    std::vector<Artifact> artifacts = list_.items();
    const auto earlier = [&](const Candidate& candidate) {
      return from_earlier_attempt(repository_, subject, candidate);
    };
    const auto previous = [&](const Run& run) {
      return run.info.id == subject.id && run.info.attempt + 1 == subject.attempt;
    };
    if (subject.attempt > 1 && request_.subject_storable && !list_.finished() &&
        std::ranges::none_of(gathered_.stored.history.runs, previous) &&
        std::ranges::none_of(candidates_in(artifacts), earlier)) {
      ArtifactList own{repository_.store.list_artifacts_of(parse_integer(subject.id).value_or(0))};
      own.read_page();
      std::erase_if(artifacts,
                    [&](const auto& one) { return std::to_string(one.run_id) == subject.id; });
      artifacts.insert(artifacts.end(), own.items().begin(), own.items().end());
    }
    const std::vector<Candidate> listed = candidates_in(artifacts);
    gathered_.earlier_attempt_listed = std::ranges::any_of(listed, earlier);
    std::vector<Candidate> wanted = wanted_of(listed);
    // These few requests are for runs that the history lacks altogether.
    std::erase_if(wanted, [&](const Candidate& one) { return gathered_.settled(one.artifact); });
    Shortlist choice = shortlist(repository_, gathered_.stored.ledger, subject, std::move(wanted));
    RunLoader loader{repository_, gathered_, budget_, listed, {}};
    const std::uint64_t requests = kLightStepRequests - request_.spent;
    budget_.limit_to(requests, kLightStepBytes);
    gathered_.unread = loader.load(std::move(choice.relevant)).size();
    // The last request is worth more to the rest of the step than another branch's run is.
    budget_.limit_to(requests - 1, kLightStepBytes);
    gathered_.unread += loader.load(std::move(choice.others)).size();
  }

  /// Whether the list has come down to where the history is complete.
  bool reached_complete_part() {
    const auto& marks = gathered_.stored.ledger.complete_in_full_until;
    const std::span<const Artifact> all{list_.items()};
    const auto mark = marks.find(setting_);
    if (mark == marks.end() || all.back().created_at > mark->second) return false;
    const auto tail = wanted_of(candidates_in(all.last(std::min(all.size(), kSettledStretch))));
    return std::ranges::all_of(tail, [&](const Candidate& candidate) {
      const std::string id = std::to_string(candidate.artifact.run_id);
      return std::ranges::any_of(gathered_.stored.history.runs,
                                 [&](const Run& run) { return run.info.id == id; });
    });
  }

  /// Returns whether every artifact that the history needs, and can ever reach, is listed.
  bool list_enough() {
    // Listing must leave something for reading, however many other artifacts there are.
    const std::uint64_t most_pages =
        std::max<std::uint64_t>(10, repository_.settings.request_budget / 2);
    std::size_t wanted = 0;
    for (std::size_t pages = 1, seen = 0; !list_.finished(); ++pages) {
      const std::span<const Artifact> all{list_.items()};
      wanted += wanted_of(candidates_in(all.subspan(std::exchange(seen, all.size())))).size();
      const bool ordered = list_.newest_first();
      if (ordered && older_than(all.back(), repository_.settings.keep)) return true;
      if (ordered && reached_complete_part()) return true;
      if (pages >= most_pages) return true;
      if ((ordered && wanted >= budget_.left()) || budget_.left() <= pages / 2) {
        return ordered && older_than(all.back(), needed());
      }
      list_.read_page();
    }
    return true;
  }

  [[nodiscard]] Days needed() const { return repository_.settings.window * kWindowsNeeded; }

  void read_everything() {
    bool listed_enough = false;
    try {
      listed_enough = list_enough();
    } catch (const Error& error) {
      gathered_.warnings.push_back({"", error.what()});
    }
    const std::vector<Candidate> listed = candidates_in(list_.items());
    std::vector<Candidate> wanted = wanted_of(listed);
    const auto within_reach = std::min<std::size_t>(wanted.size(), budget_.left());
    repository_.runs.list(run_ids(std::span{wanted}.first(within_reach)), budget_.left() / 2);
    RunLoader loader{repository_, gathered_, budget_, listed, request_.progress};
    std::vector<Candidate> rest = loader.load(std::move(wanted));
    std::erase_if(
        rest, [&](const Candidate& candidate) { return older_than(candidate.artifact, needed()); });

    gathered_.unread = rest.size();
    gathered_.partial = !listed_enough || !rest.empty();
    if (listed_enough) mark_progress(rest);
  }

  void mark_progress(const std::vector<Candidate>& unread) {
    Timestamp until{};
    for (const Artifact& artifact : list_.items()) {
      until = std::max(until, artifact.created_at.value_or(until));
    }
    for (const Candidate& candidate : unread) {
      until =
          std::min(until, candidate.artifact.created_at.value_or(until) - std::chrono::seconds{1});
    }
    history::Ledger& ledger = gathered_.stored.ledger;
    for (auto* marks : {&ledger.complete_until, &ledger.complete_in_full_until}) {
      if (unread.empty() || marks->contains(setting_)) (*marks)[setting_] = until;
    }
  }

  Repository& repository_;
  GatherRequest request_;
  Gathered& gathered_;
  RequestBudget budget_;
  ArtifactList list_;
  /// Which artifacts are wanted depends on this, and so does how far the history is complete.
  std::string setting_;
  std::optional<Timestamp> newest_;
  /// The store handed over the newest copy of the whole history, or has none.
  bool has_newest_copy_ = false;
};

Gathering::Gathering(Repository& repository, GatherRequest request, Gathered& gathered)
    : gathered_{gathered},
      gatherer_{std::make_unique<Gatherer>(repository, std::move(request), gathered)} {}

Gathering::~Gathering() = default;

void Gathering::read_past() {
  if (!or_warn(gathered_.warnings, "Earlier runs could not be listed.",
               [&] { gatherer_->run(); })) {
    gathered_.interrupted = !gathered_.has_whole_history;
    gathered_.partial = true;
  }
  clear_claimed_branch_commits(gathered_.stored.history);
}

bool Gathering::read_needed(const std::string& base_branch) {
  bool complete = false;
  or_warn(gathered_.warnings, "Can't tell whose this run's failures are.", [&] {
    gatherer_->read_needed(base_branch);
    complete = true;
  });
  clear_claimed_branch_commits(gathered_.stored.history);
  return complete;
}

}  // namespace flaky::collect
