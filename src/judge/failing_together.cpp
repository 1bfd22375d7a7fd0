#include "judge/failing_together.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "judge/evidence.hpp"
#include "judge/statistics.hpp"

namespace flaky::judge {

bool are_too_many_together(std::size_t functions, const Records& records, const Subject& subject) {
  // One slow moment on a machine takes a few flakes at once.
  constexpr std::size_t kAlwaysPlausible = 4;
  constexpr double kByChance = 0.0001;
  const RunTable& runs = records.runs;
  const Lane* lane = runs.find_lane(subject.run.info);
  if (functions <= kAlwaysPlausible || lane == nullptr) return false;
  const auto own = runs.find_change(subject.run.info);
  const auto is_own = [&](Slot slot) {
    return (own != kDefaultBranch && runs[slot].change == own) ||
           is_same_run(records.run_at(slot).info, subject.run.info);
  };
  std::map<Slot, std::set<std::string_view>> flaked;
  std::map<std::string_view, double> rates;
  for (TestIndex test = 0; test < records.history.tests.size(); ++test) {
    if (!records.has_troubles(test)) continue;
    const Evidence evidence =
        weigh_evidence(records.of(test), runs, Rule::evidence, records.policy.min_flips);
    const std::string_view function = records.history.tests[test].function();
    double flakes = 0;
    for (const Trouble& trouble : evidence.record.troubles) {
      if (!is_flake(trouble.finding) || &runs.lane_of(trouble.slot) != lane || is_own(trouble.slot))
        continue;
      flaked[trouble.slot].insert(function);
      ++flakes;
    }
    if (flakes > 0)
      rates[function] = std::max(rates[function], flakes / evidence.fair_runs.count(lane->slots));
  }
  const auto as_many = [&](const auto& run) { return run.second.size() >= functions; };
  if (std::ranges::any_of(flaked, as_many) || rates.empty()) return false;
  double sum = 0;
  for (const auto& [function, rate] : rates) sum += rate;
  // Equal rates spread the count the most, so this errs towards chance.
  return chance_of_at_least(static_cast<std::uint32_t>(functions),
                            static_cast<std::uint32_t>(rates.size()),
                            std::min(sum / static_cast<double>(rates.size()), 0.99)) < kByChance;
}

}  // namespace flaky::judge
