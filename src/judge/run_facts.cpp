#include "judge/run_facts.hpp"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "judge/blame.hpp"
#include "judge/missing_tests.hpp"
#include "judge/missing_variants.hpp"
#include "model/change_kind.hpp"

namespace flaky::judge {

RunFacts gather_facts(const Records& records, const CurrentRun& current,
                      const std::function<bool(const Test&)>& edits) {
  const std::vector<Run>& runs = current.runs.runs;
  RunFacts facts{.observed = current.observed,
                 .proposed = std::ranges::all_of(runs, is_proposed, &Run::info)};
  for (const Run& run : runs) {
    const Subject subject{current.runs, run, current.base_branch, edits};
    if (!current.reruns)
      std::ranges::move(blame(records, subject), std::back_inserter(facts.failures));
    const MissingTests gap =
        find_missing_tests(records, subject, current.observed.one_shard).value_or(MissingTests{});
    facts.variants.push_back({.variant = run.info.variant,
                              .damaged = run.damaged,
                              .tests_run = run.ran.size(),
                              .missing_tests = gap.missing,
                              .usual_tests = gap.usual});
  }
  if (current.reruns) {
    facts.failures = current.reruns->failures;
    facts.runner = current.reruns->runner;
  }
  if (current.all_variants)
    facts.missing_variants = missing_variants(records.history, current.runs);
  std::ranges::sort(facts.failures, {}, [](const BlamedFailure& one) {
    return std::tie(one.blame, one.test, one.variant);
  });
  return facts;
}

}  // namespace flaky::judge
