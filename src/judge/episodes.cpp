#include "judge/episodes.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace flaky::judge {
namespace {

/// How many runs without the test may lie between two that count as neighbours.
constexpr int kLongestAbsence = 8;

/// Disjoint sets of a record's troubles.
class Links {
 public:
  explicit Links(std::size_t size) : parent_(size) {
    std::iota(parent_.begin(), parent_.end(), 0U);
  }

  std::uint32_t root(std::uint32_t item) {
    while (parent_[item] != item) item = parent_[item] = parent_[parent_[item]];
    return item;
  }
  void join(std::uint32_t a, std::uint32_t b) {
    const std::uint32_t first = root(a);
    parent_[root(b)] = first;
  }

 private:
  std::vector<std::uint32_t> parent_;
};

/// The failure in the nearest run along `step` that held the test; null if it passed there.
const Trouble* neighbouring_failure(const Record& record, const RunTable& runs, Slot slot,
                                    Slot SlotFacts::*step) {
  for (int absent = 0; absent <= kLongestAbsence; ++absent) {
    slot = runs[slot].*step;
    if (slot == kNoSlot) break;
    if (record.ran.contains(slot)) return record.failure_at(slot);
  }
  return nullptr;
}

/// Returns the length of the streak that each failure ends on its change.
std::vector<std::uint32_t> link_neighbours(const Record& record, const RunTable& runs,
                                           Links& links) {
  std::vector<std::uint32_t> streaks(record.troubles.size(), 1);
  const auto index_of = [&](const Trouble* trouble) {
    return static_cast<std::uint32_t>(trouble - record.troubles.data());
  };
  for (const Trouble& trouble : record.troubles) {
    if (!trouble.failed) continue;
    const std::uint32_t index = index_of(&trouble);
    if (const Trouble* before =
            neighbouring_failure(record, runs, trouble.slot, &SlotFacts::previous_on_change)) {
      links.join(index_of(before), index);
      streaks[index] = streaks[index_of(before)] + 1;
    }
    const auto link_if_alike = [&](const Trouble* other) {
      if (other != nullptr && other->signature == trouble.signature)
        links.join(index_of(other), index);
    };
    // With no pass between them, failures on different changes may be one trouble outside the code.
    if (index > 0 && record.troubles[index - 1].failed &&
        record.ran.last({runs.lane_of(trouble.slot).slots.begin, trouble.slot}) ==
            record.troubles[index - 1].slot) {
      link_if_alike(&record.troubles[index - 1]);
    }
    if (runs[trouble.slot].change != kDefaultBranch) {
      link_if_alike(
          neighbouring_failure(record, runs, trouble.slot, &SlotFacts::previous_on_default));
    }
    // A pull request that ended red may have been merged so.
    if (runs[trouble.slot].change != kDefaultBranch &&
        runs[trouble.slot].next_on_change == kNoSlot) {
      link_if_alike(neighbouring_failure(record, runs, trouble.slot, &SlotFacts::next_on_default));
    }
  }
  return streaks;
}

}  // namespace

std::vector<std::span<const std::uint32_t>> failures_by_code(const Record& record,
                                                             const RunTable& runs,
                                                             std::vector<std::uint32_t>& storage) {
  const auto code_of = [&](std::uint32_t index) { return runs[record.troubles[index].slot].code; };
  storage.clear();
  for (std::uint32_t index = 0; index < record.troubles.size(); ++index) {
    if (record.troubles[index].failed && code_of(index) != kUnknownCode) storage.push_back(index);
  }
  std::ranges::stable_sort(storage, {}, code_of);
  std::vector<std::span<const std::uint32_t>> groups;
  for (auto first = storage.begin(); first != storage.end();) {
    const auto end = std::find_if(first, storage.end(), [&](std::uint32_t index) {
      return code_of(index) != code_of(*first);
    });
    groups.emplace_back(first, end);
    first = end;
  }
  return groups;
}

Episodes find_episodes(const Record& record, const RunTable& runs) {
  Links links{record.troubles.size()};
  const std::vector<std::uint32_t> streaks = link_neighbours(record, runs, links);
  std::vector<std::uint32_t> storage;
  const auto by_code = failures_by_code(record, runs, storage);
  for (const auto failures : by_code) {
    for (const std::uint32_t index : failures) links.join(failures.front(), index);
  }

  Episodes episodes{std::vector<Episode>(record.troubles.size())};
  std::vector<std::uint32_t> newest(record.troubles.size());
  for (std::uint32_t index = 0; index < record.troubles.size(); ++index) {
    const SlotFacts& run = runs[record.troubles[index].slot];
    episodes.index_of.push_back(links.root(index));
    Episode& episode = episodes.all[episodes.index_of.back()];
    const std::uint32_t before = std::exchange(newest[episodes.index_of.back()], index);
    if (episode.failures > 0 && runs[record.troubles[before].slot].lane == run.lane) {
      const SlotRange between{record.troubles[before].slot, record.troubles[index].slot};
      episode.interrupted = episode.interrupted || record.ran.count(between) > index - before;
    }
    if (episode.failures++ == 0) {
      episode.change = run.change;
      episode.only_code = run.code;
    }
    if (run.change == kDefaultBranch) ++episode.failures_on_default;
    if (episode.only_code != run.code) episode.only_code = kUnknownCode;
    episode.change = std::min(episode.change, run.change);
    episode.longest_streak = std::max(episode.longest_streak, streaks[index]);
  }
  for (const auto failures : by_code) {
    Episode& episode = episodes.all[episodes.index_of[failures.front()]];
    const auto& slots = runs.slots_of(runs[record.troubles[failures.front()].slot].code);
    const auto ran =
        std::ranges::count_if(slots, [&](Slot slot) { return record.ran.contains(slot); });
    if (static_cast<std::size_t>(ran) > failures.size()) {
      episode.passed_elsewhere = true;
    } else if (ran > 1) {
      episode.unanimous = true;
      episode.longest_streak = std::max(episode.longest_streak, static_cast<std::uint32_t>(ran));
    }
  }
  return episodes;
}

}  // namespace flaky::judge
