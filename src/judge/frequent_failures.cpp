#include "judge/frequent_failures.hpp"

#include <cmath>
#include <map>

namespace flaky::judge {
namespace {
namespace frequent {

constexpr std::uint32_t kFewestStreaks = 3;
constexpr double kTooClustered = 0.05;

/// The default branch's runs from an error's first failure to its last.
struct Stretch {
  std::uint32_t failures = 0;
  std::uint32_t passes = 0;
  /// Unbroken rows of passes.
  std::uint32_t gaps = 0;
  /// How many passes the lane had before the latest failure.
  std::uint32_t passes_before = 0;
};

double log_choices(std::uint32_t from, std::uint32_t taken) {
  double sum = 0;
  for (std::uint32_t step = 1; step <= taken; ++step)
    sum += std::log(static_cast<double>(from - taken + step) / step);
  return sum;
}

/// The chance that passes placed at random make this few gaps (Wald and Wolfowitz's test of runs).
double chance_of_so_few_gaps(const Stretch& stretch) {
  const std::uint32_t places = stretch.failures - 1;
  double term = std::log(places) - log_choices(places + stretch.passes - 1, stretch.passes);
  double chance = std::exp(term);
  for (std::uint32_t gaps = 1; gaps < stretch.gaps; ++gaps) {
    term += std::log((places - gaps) / (gaps + 1.0) * (stretch.passes - gaps) / gaps);
    chance += std::exp(term);
  }
  return chance;
}

std::map<SignatureIndex, Stretch> stretches_in(const Lane& lane, const Record& record,
                                               const RunTable& runs) {
  std::map<SignatureIndex, Stretch> stretches;
  std::uint32_t passes = 0;
  auto failure = record.troubles.begin();
  for (Slot slot = lane.slots.begin; slot < lane.slots.end; ++slot) {
    if (runs[slot].change != kDefaultBranch || !runs[slot].described || !record.ran.contains(slot))
      continue;
    while (failure != record.troubles.end() && failure->slot < slot) ++failure;
    if (failure == record.troubles.end() || failure->slot != slot || !failure->failed) {
      ++passes;
      continue;
    }
    Stretch& stretch = stretches[failure->signature];
    if (stretch.failures++ > 0 && passes > stretch.passes_before) {
      stretch.passes += passes - stretch.passes_before;
      ++stretch.gaps;
    }
    stretch.passes_before = passes;
  }
  return stretches;
}

/// Whether the lane has a streak at all, which spares the walk for most tests.
bool has_streak(const Record& record, const RunTable& runs, const Lane& lane) {
  std::uint32_t following = 0;
  for (const Trouble& trouble : record.troubles) {
    const SlotFacts& run = runs[trouble.slot];
    if (&runs.lane_of(trouble.slot) == &lane && run.change == kDefaultBranch &&
        run.previous_on_default != kNoSlot &&
        record.failure_at(run.previous_on_default) != nullptr) {
      ++following;
    }
  }
  return following >= 2;
}

}  // namespace frequent
}  // namespace

std::vector<Recurrence> find_frequent_failures(const Record& record, const RunTable& runs) {
  std::vector<Recurrence> found;
  for (const Lane& lane : runs.lanes()) {
    if (!frequent::has_streak(record, runs, lane)) continue;
    for (const auto& [signature, stretch] : frequent::stretches_in(lane, record, runs)) {
      if (stretch.gaps + 1 >= frequent::kFewestStreaks && stretch.failures > stretch.passes &&
          frequent::chance_of_so_few_gaps(stretch) >= frequent::kTooClustered) {
        found.push_back({signature, stretch.gaps + 1, true});
      }
    }
  }
  return found;
}

}  // namespace flaky::judge
