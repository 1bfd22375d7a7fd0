#include "judge/failing_together.hpp"

#include <algorithm>
#include <map>

#include "judge/evidence.hpp"
#include "judge/statistics.hpp"

namespace flaky::judge {
namespace {
namespace together {

/// One slow moment on a machine takes a few flakes at once.
constexpr std::size_t kAlwaysPlausible = 4;
constexpr double kByChance = 0.0001;

struct Flake {
  std::set<Slot> slots;
  double rate = 0;
};
/// By function.
using Flakes = std::map<std::string_view, Flake>;

Flakes find_flakes(const Records& records, const Subject& subject, const Lane& lane) {
  const RunTable& runs = records.runs;
  const auto own = runs.find_change(subject.run.info);
  const auto counts = [&](const Trouble& trouble) {
    return is_flake(trouble.finding) && &runs.lane_of(trouble.slot) == &lane &&
           !runs[trouble.slot].provoked &&
           (own == kDefaultBranch || runs[trouble.slot].change != own) &&
           !is_same_run(records.run_at(trouble.slot).info, subject.run.info);
  };
  Flakes flakes;
  for (TestIndex test = 0; test < records.history.tests.size(); ++test) {
    if (!records.has_troubles(test)) continue;
    const Evidence evidence =
        weigh_evidence(records.of(test), runs, Rule::evidence, records.policy.min_flips);
    for (const Trouble& trouble : evidence.record.troubles) {
      if (!counts(trouble)) continue;
      Flake& flake = flakes[records.history.tests[test].function()];
      flake.slots.insert(trouble.slot);
      flake.rate = static_cast<double>(flake.slots.size()) / evidence.fair_runs.count(lane.slots);
    }
  }
  return flakes;
}

/// Most flakes of the rarer came with the other's, as when they share a server or a polluter.
bool are_related(const Flake& a, const Flake& b) {
  const auto both = static_cast<std::size_t>(
      std::ranges::count_if(a.slots, [&](Slot slot) { return b.slots.contains(slot); }));
  return both >= 2 && 2 * both > std::min(a.slots.size(), b.slots.size());
}

std::size_t count_unrelated(const std::set<std::string_view>& functions, Flakes& flakes) {
  std::vector<const Flake*> unrelated;
  for (const std::string_view function : functions) {
    const Flake& flake = flakes[function];
    if (std::ranges::none_of(unrelated, [&](const Flake* one) { return are_related(flake, *one); }))
      unrelated.push_back(&flake);
  }
  return unrelated.size();
}

}  // namespace together
}  // namespace

bool are_too_many_together(const std::set<std::string_view>& functions, const Records& records,
                           const Subject& subject) {
  const Lane* lane = records.runs.find_lane(subject.run.info);
  if (functions.size() <= together::kAlwaysPlausible || lane == nullptr) return false;
  together::Flakes flakes = together::find_flakes(records, subject, *lane);
  const std::size_t unrelated = together::count_unrelated(functions, flakes);
  std::map<Slot, std::size_t> at_once;
  double rates = 0;
  for (const auto& [function, flake] : flakes) {
    rates += flake.rate;
    for (const Slot slot : flake.slots) ++at_once[slot];
  }
  const auto had_as_many = [&](const auto& run) { return run.second >= functions.size(); };
  if (unrelated <= together::kAlwaysPlausible || std::ranges::any_of(at_once, had_as_many))
    return false;
  // Equal rates spread the count the most, so this errs towards chance.
  const double rate = std::clamp(rates / static_cast<double>(flakes.size()), 0.001, 0.99);
  return chance_of_at_least(static_cast<std::uint32_t>(unrelated),
                            static_cast<std::uint32_t>(flakes.size()), rate) < together::kByChance;
}

}  // namespace flaky::judge
