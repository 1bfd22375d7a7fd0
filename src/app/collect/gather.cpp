#include "app/collect/gather.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "app/collect/shortlist.hpp"
#include "app/collect/variants.hpp"
#include "app/collect/wholes.hpp"
#include "support/text.hpp"

namespace flaky::app::collect {
namespace {

/// Of the dozen requests that a pull request's step may make, those for the history.
constexpr std::uint64_t kLightStepRequests = 7;
constexpr std::uint64_t kLightStepBytes = 100 * kMegabyte;
/// A history that covers this many windows is complete. Older runs are read only if they fit in.
constexpr int kWindowsNeeded = 2;
/// So many artifacts in a row with no new run among them show that a list has reached known ground.
constexpr std::size_t kSettledStretch = 20;

std::set<std::int64_t> run_ids(std::span<const Parcel> parcels) {
  std::set<std::int64_t> ids;
  for (const Parcel& parcel : parcels) ids.insert(parcel.artifact.run_id);
  return ids;
}

class Gatherer {
 public:
  Gatherer(Source& source, const Errand& errand, Haul& haul)
      : source_{source},
        errand_{errand},
        haul_{haul},
        budget_{source.client},
        list_{github::ArtifactList::of_repository(source.client)},
        setting_{lowercase(source.client.repository()) + " " +
                 join(source.settings.artifact_patterns, " ")} {}

  void run() {
    if (errand_.subject && errand_.subject_storable) source_.runs.vouch_for(*errand_.subject);
    list_.read_page();
    budget_.limit_to(source_.settings.request_budget, source_.settings.limits.archive_bytes);
    WholeHistories wholes{source_, haul_, list_};
    std::set<std::int64_t> ids = run_ids(parcels_in(list_.items()));
    if (errand_.subject && !ids.empty()) ids.insert(parse_integer(errand_.subject->id).value_or(0));
    source_.runs.list(std::move(ids), 1);
    const auto whole = wholes.read_newest();
    haul_.interrupted = haul_.interrupted && !haul_.has_whole;
    history::Ledger& ledger = haul_.stored.ledger;
    // A history that somebody made with `merge` has no ledger, and is taken at its word.
    if (whole && ledger.complete_until.empty() && ledger.settled.size() == 1) {
      ledger.complete_until[setting_] = whole->created_at.value_or(Timestamp{});
    }
    line_up(haul_.stored);
    if (errand_.thorough) wholes.read_diverged(budget_);
    if (errand_.thorough || !haul_.has_whole || (whole && left_behind(*whole))) {
      read_everything();
    } else {
      read_the_essentials();
    }
  }

 private:
  [[nodiscard]] std::vector<Parcel> parcels_in(std::span<const github::Artifact> artifacts) const {
    return find_parcels(artifacts, source_.settings.artifact_patterns);
  }

  [[nodiscard]] bool usable(const Parcel& parcel) const {
    const github::Artifact& artifact = parcel.artifact;
    const bool barred = !errand_.subject_storable && errand_.subject &&
                        std::to_string(artifact.run_id) == errand_.subject->id;
    return !artifact.expired && artifact.run_id != 0 && artifact.fork != true && !barred &&
           !source_.runs.may_be_whole(parcel);
  }

  /// Ages count from the newest result, so that a quiet repository's past is still found.
  void note_newest(std::span<const Parcel> parcels) {
    for (const Parcel& parcel : parcels) {
      if (usable(parcel)) newest_ = std::max(newest_, parcel.artifact.created_at);
    }
  }

  [[nodiscard]] bool older_than(const github::Artifact& artifact, Days age) const {
    return newest_ && artifact.created_at && *artifact.created_at < *newest_ - age;
  }

  [[nodiscard]] std::vector<Parcel> wanted_of(std::vector<Parcel> parcels) {
    note_newest(parcels);
    std::erase_if(parcels, [&](const Parcel& parcel) {
      return !usable(parcel) || haul_.settled(parcel.artifact) ||
             errand_.in_hand.contains(parcel.artifact.id) ||
             older_than(parcel.artifact, source_.settings.keep);
    });
    return parcels;
  }

  /// A later default-branch step has long been done, and yet this is the newest copy: the short
  /// lives of the later ones have run out. Their runs are still there to be read.
  bool left_behind(const github::Artifact& whole) {
    return std::ranges::any_of(wanted_of(parcels_in(list_.items())), [&](const Parcel& parcel) {
      const github::Artifact& upload = parcel.artifact;
      return parcel.kind != Parcel::Kind::reports && upload.branch == source_.default_branch &&
             upload.run_id != whole.run_id && upload.created_at >= whole.created_at &&
             upload.created_at <= errand_.now - Days{1};
    });
  }

  void read_the_essentials() {
    const RunInfo& subject = *errand_.subject;
    haul_.partial = haul_.stored.ledger.complete_until.empty();
    std::vector<github::Artifact> artifacts = list_.items();
    const auto earlier = [&](const Parcel& parcel) {
      return from_earlier_attempt(source_, subject, parcel);
    };
    const auto previous = [&](const Run& run) {
      return run.info.id == subject.id && run.info.attempt + 1 == subject.attempt;
    };
    if (subject.attempt > 1 && errand_.subject_storable && !list_.finished() &&
        std::ranges::none_of(haul_.stored.history.runs, previous) &&
        std::ranges::none_of(parcels_in(artifacts), earlier)) {
      auto own =
          github::ArtifactList::of_run(source_.client, parse_integer(subject.id).value_or(0));
      own.read_page();
      std::erase_if(artifacts,
                    [&](const auto& one) { return std::to_string(one.run_id) == subject.id; });
      artifacts.insert(artifacts.end(), own.items().begin(), own.items().end());
    }
    const std::vector<Parcel> listed = parcels_in(artifacts);
    haul_.earlier_attempt_listed = std::ranges::any_of(listed, earlier);
    Shortlist choice = shortlist(source_, haul_.stored.ledger, subject, wanted_of(listed));
    Folder folder{source_, haul_, budget_, listed, {}};
    const std::uint64_t requests = kLightStepRequests - errand_.spent;
    budget_.limit_to(requests, kLightStepBytes);
    haul_.unread = folder.fold(std::move(choice.telling)).size();
    // The last request is worth more to the rest of the step than another branch's run is.
    budget_.limit_to(requests - 1, kLightStepBytes);
    haul_.unread += folder.fold(std::move(choice.others)).size();
  }

  /// Whether the list has come down to where the history is complete.
  bool on_known_ground() {
    const auto& marks = haul_.stored.ledger.complete_until;
    const std::span<const github::Artifact> all{list_.items()};
    const auto mark = marks.find(setting_);
    if (mark == marks.end() || all.back().created_at > mark->second) return false;
    const auto tail = wanted_of(parcels_in(all.last(std::min(all.size(), kSettledStretch))));
    return std::ranges::all_of(tail, [&](const Parcel& parcel) {
      const std::string id = std::to_string(parcel.artifact.run_id);
      return std::ranges::any_of(haul_.stored.history.runs,
                                 [&](const Run& run) { return run.info.id == id; });
    });
  }

  /// Returns whether every artifact that the history needs, and can ever reach, is listed.
  bool list_enough() {
    // Listing must leave something for reading, however many other artifacts there are.
    const std::uint64_t most_pages =
        std::max<std::uint64_t>(10, source_.settings.request_budget / 2);
    std::size_t wanted = 0;
    for (std::size_t pages = 1, seen = 0; !list_.finished(); ++pages) {
      const std::span<const github::Artifact> all{list_.items()};
      wanted += wanted_of(parcels_in(all.subspan(std::exchange(seen, all.size())))).size();
      const bool ordered = list_.newest_first();
      if (ordered && older_than(all.back(), source_.settings.keep)) return true;
      if (ordered && on_known_ground()) return true;
      if (pages >= most_pages) return true;
      if ((ordered && wanted >= budget_.left()) || budget_.left() <= pages / 2) {
        return ordered && older_than(all.back(), needed());
      }
      list_.read_page();
    }
    return true;
  }

  [[nodiscard]] Days needed() const { return source_.settings.window * kWindowsNeeded; }

  void read_everything() {
    bool listed_enough = false;
    try {
      listed_enough = list_enough();
    } catch (const Error& error) {
      haul_.warnings.push_back({"", error.what()});
    }
    const std::vector<Parcel> listed = parcels_in(list_.items());
    std::vector<Parcel> wanted = wanted_of(listed);
    const auto within_reach = std::min<std::size_t>(wanted.size(), budget_.left());
    source_.runs.list(run_ids(std::span{wanted}.first(within_reach)), budget_.left() / 2);
    Folder folder{source_, haul_, budget_, listed, errand_.progress};
    std::vector<Parcel> rest = folder.fold(std::move(wanted));
    std::erase_if(rest,
                  [&](const Parcel& parcel) { return older_than(parcel.artifact, needed()); });

    haul_.unread = rest.size();
    haul_.partial = !listed_enough || !rest.empty();
    if (listed_enough) mark_progress(rest);
  }

  void mark_progress(const std::vector<Parcel>& unread) {
    auto& marks = haul_.stored.ledger.complete_until;
    if (!unread.empty() && !marks.contains(setting_)) return;
    Timestamp until{};
    for (const github::Artifact& artifact : list_.items()) {
      until = std::max(until, artifact.created_at.value_or(until));
    }
    for (const Parcel& parcel : unread) {
      until = std::min(until, parcel.artifact.created_at.value_or(until) - std::chrono::seconds{1});
    }
    marks[setting_] = until;
  }

  Source& source_;
  const Errand& errand_;
  Haul& haul_;
  Budget budget_;
  github::ArtifactList list_;
  /// Which artifacts are wanted depends on this, and so does how far the history is complete.
  std::string setting_;
  std::optional<Timestamp> newest_;
};

/// Only its step can tell a pull request's merge commit. Claiming a branch's commit would make its
/// failures look like proof that the branch's tests are flaky.
void disown_borrowed_commits(History& history) {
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

void gather(Source& source, const Errand& errand, Haul& haul) {
  try {
    Gatherer{source, errand, haul}.run();
  } catch (const Error& error) {
    haul.warnings.push_back(
        {"", fmt::format("Earlier runs could not be listed. {}", error.what())});
    haul.interrupted = !haul.has_whole;
    haul.partial = true;
  }
  disown_borrowed_commits(haul.stored.history);
}

}  // namespace flaky::app::collect
