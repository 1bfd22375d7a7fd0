#include "judge/flips.hpp"

#include <algorithm>

namespace flaky::judge {
namespace {

struct Flip {
  Slot from = 0;
  Slot to = 0;
};

std::span<const Trouble> troubles_in(const Record& record, SlotRange range) {
  const auto at = [&](Slot slot) {
    return std::ranges::lower_bound(record.troubles, slot, {}, &Trouble::slot);
  };
  return {at(range.begin), at(range.end)};
}

std::vector<Flip> flips_in(const Record& record, SlotRange range) {
  const auto troubles = troubles_in(record, range);
  std::vector<Flip> flips;
  flips.reserve(troubles.size() * 2);
  for (std::size_t index = 0; index < troubles.size(); ++index) {
    if (!troubles[index].failed) continue;
    const auto failed_at = [&](std::size_t neighbour, Slot slot) {
      return neighbour < troubles.size() && troubles[neighbour].slot == slot &&
             troubles[neighbour].failed;
    };
    const Slot slot = troubles[index].slot;
    const Slot before = record.ran.last({range.begin, slot});
    const Slot after = record.ran.first({slot + 1, range.end});
    if (before != kNoSlot && !failed_at(index - 1, before)) flips.push_back({before, slot});
    if (after != kNoSlot && !failed_at(index + 1, after)) flips.push_back({slot, after});
  }
  return flips;
}

std::string pattern_of(const Record& record, SlotRange range) {
  std::string pattern(record.ran.count(range), 'P');
  std::size_t position = 0;
  Slot counted = range.begin;
  for (const Trouble& trouble : troubles_in(record, range)) {
    position += record.ran.count({counted, trouble.slot});
    counted = trouble.slot;
    if (trouble.failed) pattern[position] = 'F';
  }
  return pattern;
}

SlotRange window_ending_at(const RunTable& runs, SlotRange range, Slot last) {
  return runs.since({range.begin, last + 1}, runs[last].time - runs.window);
}

}  // namespace

Flips most_flips(const Record& record, const RunTable& runs, SlotRange range) {
  const std::vector<Flip> flips = flips_in(record, range);
  std::size_t most = 0;
  Slot last = kNoSlot;
  for (std::size_t first = 0, end = 0; first < flips.size(); ++first) {
    end = std::max(end, first);
    while (end < flips.size() &&
           runs[flips[end].to].time - runs[flips[first].from].time <= runs.window)
      ++end;
    if (end - first > most) {
      most = end - first;
      last = flips[end - 1].to;
    }
  }
  if (most == 0) return {};
  return {static_cast<std::uint32_t>(most), window_ending_at(runs, range, last)};
}

FlipWindow flip_window(const Record& record, const RunTable& runs) {
  Flips most;
  for (const Lane& lane : runs.lanes()) {
    const Flips flips = most_flips(record, runs, lane.slots);
    if (flips.count > most.count) most = flips;
  }
  if (most.count == 0) {
    const Slot any =
        record.troubles.empty() ? record.ran.first({0, runs.size()}) : record.troubles.front().slot;
    if (any == kNoSlot) return {};
    const SlotRange lane = runs.lane_of(any).slots;
    most.slots = window_ending_at(runs, lane, record.ran.last(lane));
  }
  return {most.count, pattern_of(record, most.slots), runs.lane_of(most.slots.begin).variant};
}

}  // namespace flaky::judge
