#include "experiment/recorded_clues.hpp"

#include <algorithm>

#include "judge/evidence.hpp"
#include "judge/known_errors.hpp"

namespace flaky::experiment {
namespace {

/// Its flakes or, with none, all its own failures. Newest first.
std::vector<judge::Trouble> troubles_to_reproduce(const judge::Records& records, TestIndex test) {
  std::vector<judge::Trouble> troubles =
      weigh_evidence(records.of(test), records.runs, judge::Rule::evidence,
                     records.policy.min_flips)
          .record.troubles;
  const bool has_flake = std::ranges::any_of(troubles, judge::is_flake, &judge::Trouble::finding);
  std::erase_if(troubles, [&](const judge::Trouble& one) {
    return has_flake ? !judge::is_flake(one.finding) : one.finding == FailureFinding::mass_failure;
  });
  std::ranges::sort(troubles, std::greater{},
                    [&](const judge::Trouble& one) { return records.runs[one.slot].run; });
  return troubles;
}

Ids tests_before(const History& history, const Run& run, TestIndex test) {
  Ids ids;
  for (const Cell& cell : run.cells(run_column::kOrder)) {
    if (!cell.tests || std::ranges::count(*cell.tests, test) == 0) continue;
    for (auto other = cell.tests->begin(); *other != test; ++other) {
      if (*other != kNoTest) ids.push_back(history.tests[*other].id);
    }
    return ids;
  }
  const TestIndex previous = run.incident_of(test)->ran_after;
  return previous == kNoTest ? ids : Ids{history.tests[previous].id};
}

}  // namespace

Clues recorded_clues(const judge::Records& records, TestIndex test) {
  constexpr std::size_t kMostOrders = 2;
  Clues clues;
  std::vector<judge::Trouble> troubles = troubles_to_reproduce(records, test);
  for (const judge::Trouble& trouble : troubles) {
    if (clues.failing_orders.size() == kMostOrders) break;
    Ids order = tests_before(records.history, records.run_at(trouble.slot), test);
    if (!order.empty() && std::ranges::count(clues.failing_orders, order) == 0)
      clues.failing_orders.push_back(std::move(order));
  }
  std::erase_if(troubles, [&](const judge::Trouble& one) {
    return records.history.signatures[one.signature].empty();
  });
  if (troubles.empty()) return clues;
  clues.is_recorded_error = [&records, test, troubles](const Round& round,
                                                       const TestResult& wanted) {
    return std::ranges::any_of(round.results, [&](const TestResult& result) {
      const auto own =
          result.name == wanted.name ? round.recorded.find_test(result.id) : std::nullopt;
      return own && match_failure({result.signature, errors_of(round.recorded.runs.front(), *own)},
                                  troubles, test, records)
                            .likeness != judge::Likeness::different;
    });
  };
  return clues;
}

}  // namespace flaky::experiment
