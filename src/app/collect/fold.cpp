#include "app/collect/fold.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>
#include <utility>

#include "app/collect/variants.hpp"
#include "history/merge.hpp"
#include "support/parallel.hpp"

namespace flaky::app::collect {
namespace {

/// Takes deliveries from many threads. Each merge goes over the whole history, so they are batched.
class Inbox {
 public:
  explicit Inbox(Haul& haul) : haul_{haul} {}

  void accept(const Parcel& parcel, Delivery delivery) {
    constexpr std::size_t kTestsInABatch = 200'000;
    const std::lock_guard lock{mutex_};
    if (delivery.fate == Delivery::Fate::failed) {
      failures_.push_back(std::move(delivery.warnings.back()));
      return;
    }
    haul_.warn(std::move(delivery.warnings));
    if (delivery.final()) haul_.settle(parcel.artifact);
    if (delivery.content.history.runs.empty()) return;
    ++haul_.read;
    const RunInfo& info = delivery.content.history.runs.back().info;
    if (info.attempt > 1) haul_.reruns.insert(info.id);
    if (parcel.kind == Parcel::Kind::reports && parcel.artifact.expires_at) {
      haul_.reports_expire = std::min(haul_.reports_expire, *parcel.artifact.expires_at);
    }
    haul_.stored.ledger.unite(delivery.content.ledger);
    batched_tests_ += delivery.content.history.tests.size();
    batch_.push_back(std::move(delivery.content.history));
    if (batched_tests_ > kTestsInABatch) merge_batch();
  }

  void finish() {
    merge_batch();
    if (failures_.empty()) return;
    Warning first = std::ranges::min(failures_);
    if (failures_.size() > 1) {
      first.message +=
          fmt::format(" {} more could not be downloaded either.", failures_.size() - 1);
    }
    haul_.warnings.push_back(std::move(first));
  }

 private:
  void merge_batch() {
    if (batch_.empty()) return;
    batch_.insert(batch_.begin(), std::move(haul_.stored.history));
    haul_.stored.history = history::merge(std::exchange(batch_, {}));
    batched_tests_ = 0;
  }

  Haul& haul_;
  std::mutex mutex_;
  std::vector<History> batch_;
  std::size_t batched_tests_ = 0;
  std::vector<Warning> failures_;
};

}  // namespace

Folder::Folder(Source& source, Haul& haul, Budget& budget, const std::vector<Parcel>& listed,
               ProgressReport progress)
    : source_{source}, haul_{haul}, budget_{budget}, progress_{std::move(progress)} {
  for (const Parcel& parcel : listed) {
    if (parcel.kind == Parcel::Kind::reports) {
      reports_by_run_.emplace(parcel.artifact.run_id, &parcel);
    }
  }
}

std::vector<Parcel> Folder::drop_covered(std::vector<Parcel> wanted) {
  const history::Ledger& ledger = haul_.stored.ledger;
  std::multimap<std::string_view, const Run*> runs;
  for (const Run& run : haul_.stored.history.runs) runs.emplace(run.info.id, &run);

  const auto holds = [&](const Run& run, const Parcel& parcel) {
    const std::string& workflow = run.info.workflow;
    const auto of_variant = [&](const Parcel& one) {
      return lined_up(ledger, workflow, variant_of(one, workflow, ledger)) == run.info.variant;
    };
    if (!of_variant(parcel)) return false;
    // The run must have room for no other artifact: one for each shard, and no more.
    const auto [first, last] = reports_by_run_.equal_range(parcel.artifact.run_id);
    const bool alone = std::none_of(first, last, [&](const auto& entry) {
      const Parcel& other = *entry.second;
      return other.artifact.name != parcel.artifact.name && other.attempt == parcel.attempt &&
             other.shard == parcel.shard && of_variant(other);
    });
    return alone && (parcel.shard.empty() ? run.shards.empty() : run.shards.contains(parcel.shard));
  };
  const auto covered = [&](const Parcel& parcel) {
    const auto [first, last] = runs.equal_range(std::to_string(parcel.artifact.run_id));
    std::set<std::uint32_t> attempts;
    for (auto at = first; at != last; ++at) {
      if (holds(*at->second, parcel)) attempts.insert(at->second->info.attempt);
    }
    // Finding the attempt is free wherever the download would be the only request.
    return !attempts.empty() && source_.runs.cost_of(parcel) == 0 &&
           attempts.contains(source_.runs.trace(parcel).info.attempt);
  };
  std::erase_if(wanted, [&](const Parcel& parcel) {
    const bool known = parcel.kind == Parcel::Kind::reports && covered(parcel);
    if (known) haul_.settle(parcel.artifact);
    return known;
  });
  return wanted;
}

std::vector<Parcel> Folder::affordable(const std::vector<Parcel>& wanted) {
  std::vector<Parcel> chosen;
  std::set<std::int64_t> traced;
  std::uint64_t left = budget_.left();
  for (const Parcel& parcel : wanted) {
    const github::Artifact& artifact = parcel.artifact;
    const std::uint64_t cost =
        1 + (traced.contains(artifact.run_id) ? 0 : source_.runs.cost_of(parcel));
    if (cost > left) break;
    const bool refused_unread = artifact.size > source_.settings.limits.archive_bytes;
    if (!refused_unread && !budget_.take_bytes(artifact.size)) continue;
    left -= cost;
    traced.insert(artifact.run_id);
    chosen.push_back(parcel);
  }
  return chosen;
}

std::vector<Parcel> Folder::read_all(std::vector<Parcel> wanted) {
  const std::vector<Parcel> chosen = affordable(wanted);
  const history::Ledger legs{.variants = haul_.stored.ledger.variants};
  Inbox inbox{haul_};
  std::atomic<std::size_t> done = 0;
  parallel_for(chosen.size(), Courier::kWorkers, [&](std::size_t item, std::size_t) {
    if (budget_.left() == 0) return;  // Retries, or other jobs, have spent it meanwhile.
    budget_.pace();
    inbox.accept(chosen[item], source_.courier.fetch(chosen[item], legs));
    if (progress_) progress_(++done, chosen.size());
  });
  inbox.finish();
  std::erase_if(wanted, [&](const Parcel& parcel) { return haul_.settled(parcel.artifact); });
  return wanted;
}

std::vector<Parcel> Folder::fold(std::vector<Parcel> wanted) {
  wanted = drop_covered(std::move(wanted));
  // A step's own upload goes first, since it mostly makes its run's reports needless.
  std::set<std::int64_t> with_upload;
  for (const Parcel& parcel : wanted) {
    if (parcel.kind != Parcel::Kind::reports) with_upload.insert(parcel.artifact.run_id);
  }
  std::vector<Parcel> first;
  std::vector<Parcel> second;
  for (Parcel& parcel : wanted) {
    const bool waits =
        parcel.kind == Parcel::Kind::reports && with_upload.contains(parcel.artifact.run_id);
    (waits ? second : first).push_back(std::move(parcel));
  }
  std::vector<Parcel> rest = read_all(std::move(first));
  if (second.empty()) return rest;
  line_up(haul_.stored);
  for (Parcel& parcel : read_all(drop_covered(std::move(second))))
    rest.push_back(std::move(parcel));
  return rest;
}

}  // namespace flaky::app::collect
