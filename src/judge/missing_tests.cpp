#include "judge/missing_tests.hpp"

#include <algorithm>
#include <unordered_set>

namespace flaky::judge {
namespace {

constexpr std::size_t kRunsCompared = 5;

/// The lane's newest whole runs before this one: the base branch's, or failing that other changes'.
std::vector<const Run*> comparable_runs(const Records& records, const Subject& subject) {
  const RunTable& runs = records.runs;
  const Lane* lane = runs.find_lane(subject.run.info);
  if (lane == nullptr) return {};
  const auto base = runs.find_change({.branch = subject.base_branch});
  std::vector<const Run*> on_base;
  std::vector<const Run*> elsewhere;
  const SlotRange earlier = slots_before(runs, *lane, subject.run.info);
  for (Slot slot = earlier.end; slot-- > earlier.begin && on_base.size() < kRunsCompared;) {
    const Run& run = records.history.runs[runs[slot].run];
    if (run.damaged || run.ran.empty() || is_same_run(run.info, subject.run.info)) continue;
    auto& kept = runs[slot].change == base ? on_base : elsewhere;
    if (kept.size() < kRunsCompared) kept.push_back(&run);
  }
  return on_base.empty() ? elsewhere : on_base;
}

bool has_failure(const Run& run) {
  return std::ranges::any_of(run.incidents,
                             [](const Incident& one) { return one.outcome == Outcome::failed; });
}

/// What most of the runs ran. A test that the newest run dropped is gone, unless that run failed or
/// lacks shards and so may have been cut short itself.
std::vector<TestIndex> usual_tests(const std::vector<const Run*>& runs) {
  const Run& newest = *runs.front();
  const bool newest_is_whole =
      !has_failure(newest) && std::ranges::none_of(runs, [&](const Run* run) {
        return run->shards.size() > newest.shards.size();
      });
  TestSet any = newest.ran;
  if (!newest_is_whole) {
    for (const Run* run : runs) any = any.united(run->ran);
  }
  std::vector<TestIndex> usual;
  any.for_each([&](TestIndex test) {
    const auto ran =
        std::ranges::count_if(runs, [&](const Run* run) { return run->ran.contains(test); });
    if (static_cast<std::size_t>(ran) * 2 >= runs.size()) usual.push_back(test);
  });
  return usual;
}

/// Whether the report's last test is a failure, as when the runner stops at the first one.
bool ends_in_failure(const Subject& subject) {
  const auto position = [&](TestIndex test) { return subject.tables.tests[test].first_position; };
  std::uint32_t last = 0;
  subject.run.ran.for_each([&](TestIndex test) { last = std::max(last, position(test)); });
  return std::ranges::any_of(subject.run.incidents, [&](const Incident& one) {
    return one.outcome == Outcome::failed && position(one.test) == last;
  });
}

std::optional<MissingTests> compare_shard_size(const std::vector<const Run*>& runs,
                                               const Subject& subject) {
  std::vector<std::size_t> sizes;
  for (const Run* run : runs) {
    const auto same = subject.run.shards.empty()
                          ? run->shards.end()
                          : run->shards.find(subject.run.shards.begin()->first);
    if (same != run->shards.end()) sizes.push_back(same->second);
  }
  if (sizes.empty()) return std::nullopt;
  std::ranges::sort(sizes);
  const std::size_t usual = sizes[sizes.size() / 2];
  const std::size_t missing = usual - std::min(usual, subject.run.ran.size());
  // Tests move between shards, so their sizes drift.
  const bool many = missing * 4 >= usual || ends_in_failure(subject);
  return missing > 0 && many ? std::optional{MissingTests{missing, usual}} : std::nullopt;
}

}  // namespace

std::optional<MissingTests> find_missing_tests(const Records& records, const Subject& subject,
                                               bool one_shard) {
  const std::vector<const Run*> runs = comparable_runs(records, subject);
  if (runs.empty()) return std::nullopt;
  if (one_shard) return compare_shard_size(runs, subject);

  std::unordered_set<std::string_view> present(subject.run.ran.size());
  subject.run.ran.for_each([&](TestIndex test) { present.insert(subject.tables.tests[test].id); });
  const std::vector<TestIndex> usual = usual_tests(runs);
  const auto missing = static_cast<std::size_t>(std::ranges::count_if(
      usual, [&](TestIndex test) { return !present.contains(records.history.tests[test].id); }));
  const bool many = (missing >= 3 && missing * 20 >= usual.size()) || missing * 4 >= usual.size() ||
                    missing >= 100;
  const bool lacks_a_shard =
      !subject.run.shards.empty() && subject.run.shards.size() < runs.front()->shards.size();
  if (missing == 0 || (!many && !lacks_a_shard && !ends_in_failure(subject))) return std::nullopt;
  return MissingTests{missing, usual.size()};
}

}  // namespace flaky::judge
