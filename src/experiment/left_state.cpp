#include "experiment/left_state.hpp"

#include <algorithm>
#include <numeric>

#include "experiment/polluters.hpp"
#include "support/ranges.hpp"
#include "workspace/kept_files.hpp"

namespace flaky::experiment {
namespace {
namespace leaving {

using States = std::vector<LeftState>;
using Result = Observation::Result;

/// The fewest states that `fixes` accepts. `all` has the likeliest first. Restoring too much can
/// itself break a test, so the list is halved until it works.
States fewest_that_fix(States all, const std::function<bool(const States&)>& fixes) {
  while (!all.empty() && !fixes(all)) all.resize(all.size() / 2);
  if (all.size() < 2) return all;
  const auto chosen = [&](const Subset& subset) {
    return transformed(subset, [&](std::size_t at) { return all[at]; });
  };
  std::vector<std::size_t> ranked(all.size());
  std::iota(ranked.begin(), ranked.end(), 0);
  const auto found = narrow(ranked, [&](const Subset& subset) { return fixes(chosen(subset)); });
  return found ? chosen(found->needed) : States{};
}

States in_the_process(Lab& lab, const Condition& condition, const TestResult& test) {
  const auto run = [&](const States& restored) {
    return lab.run(condition, &test, {.restored_state = transformed(restored, &LeftState::key)});
  };
  const Round round = run({});
  if (lab.observe(round, test).result != Result::failed) return {};
  return fewest_that_fix(round.left_state, [&](const States& restored) {
    return lab.observe(run(restored), test).result == Result::passed;
  });
}

/// The earlier tests run in one launch and the test in the next, so only files connect them.
States in_files(Lab& lab, const Reproduction& reproduction, const TestResult& test) {
  const Condition earlier{Company::chosen, polluters_of(reproduction)};
  const auto pollute = [&] { return lab.run(earlier, nullptr, {.lists_files = true}).left_state; };
  const auto result_with = [&](const States& restored) {
    const Round round =
        lab.run({}, &test, {.restored_files = transformed(restored, &LeftState::name)});
    return lab.observe(round, test).result;
  };
  States written = pollute();
  if (written.empty() || result_with({}) != Result::failed) return {};
  std::ranges::stable_partition(written, [](const LeftState& file) {
    return !workspace::is_test_output(file.name + "/") && !workspace::is_test_output(file.name);
  });
  return fewest_that_fix(std::move(written), [&](const States& restored) {
    pollute();
    return result_with(restored) == Result::passed;
  });
}

}  // namespace leaving
}  // namespace

Ids polluters_of(const Reproduction& reproduction) {
  return reproduction.condition.factor == Factor::twice ? Ids{reproduction.test}
                                                        : reproduction.condition.after;
}

std::vector<LeftState> find_left_state(Lab& lab, const Reproduction& reproduction) {
  if (!reproduction.confirmed || reproduction.by_import || polluters_of(reproduction).empty())
    return {};
  const TestResult& test = *lab.find(reproduction.test);
  try {
    std::vector<LeftState> state;
    if (lab.harness().traits.finds_state)
      state = leaving::in_the_process(lab, reproduction.condition, test);
    return state.empty() ? leaving::in_files(lab, reproduction, test) : state;
  } catch (const OutOfTime&) {
    return {};
  }
}

}  // namespace flaky::experiment
