#include "history/prune.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "history/cells.hpp"
#include "model/run_cells.hpp"

namespace flaky::history {
namespace {

bool is_dated(const Run& run) { return run.info.time_source != TimeSource::name_order; }

/// Drops a table's unused rows. Returns each row's new position, or `kNoTest`.
template <class Row>
std::vector<std::uint32_t> drop_unused(std::vector<Row>& rows, const std::vector<bool>& used) {
  std::vector<std::uint32_t> position(rows.size(), kNoTest);
  std::vector<Row> kept;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    if (!used[at]) continue;
    position[at] = static_cast<std::uint32_t>(kept.size());
    kept.push_back(std::move(rows[at]));
  }
  rows = std::move(kept);
  return position;
}

void drop_unused_signatures(History& history) {
  std::vector<bool> used(history.signatures.size());
  for (const Run& run : history.runs) {
    for (const Incident& incident : run.incidents) used[incident.signature] = true;
    for (const auto& [name, cells] : run.named) {
      for (const Cell& cell : cells) {
        if (cell.signature != kNoSignature) used[cell.signature] = true;
      }
    }
  }
  for (const auto& [key, sample] : history.samples) used[key.second] = true;
  const auto position = drop_unused(history.signatures, used);
  Renumbering{{}, position}.apply(history);
}

bool fails_with(const Run& run, TestIndex test, SignatureIndex signature) {
  const Incident* incident = run.incident_of(test);
  if (incident == nullptr) return false;
  return incident->signature == signature ||
         std::ranges::any_of(run.named, [&](const auto& column) {
           return std::ranges::binary_search(column.second, std::pair{test, signature}, {},
                                             [](const Cell& cell) {
                                               return std::pair{cell.test, cell.signature};
                                             });
         });
}

/// An old sample stays while its test still fails that way, since a mass failure stores no new
/// sample.
void drop_old_samples(History& history, Timestamp cutoff) {
  std::erase_if(history.samples, [&](const auto& entry) {
    return entry.second.seen_at < cutoff && std::ranges::none_of(history.runs, [&](const Run& run) {
             return fails_with(run, entry.first.first, entry.first.second);
           });
  });
  drop_cells(history.named, [&](const Cell& cell) {
    return cell.test != kNoTest && cell.signature != kNoSignature &&
           !history.samples.contains({cell.test, cell.signature});
  });
}

/// Keeps the newest few details of each error. Pull requests are counted apart, so that they cannot
/// push out a branch's.
void drop_old_errors(History& history) {
  constexpr std::uint32_t kKept = 30;
  std::map<std::tuple<TestIndex, SignatureIndex, bool>, std::uint32_t> newer;
  for (auto run = history.runs.rbegin(); run != history.runs.rend(); ++run) {
    const auto column = run->named.find(run_column::kErrors);
    if (column == run->named.end()) continue;
    TestIndex last = kNoTest;
    bool is_old = false;
    std::erase_if(column->second, [&](const Cell& cell) {
      if (std::exchange(last, cell.test) == cell.test) return is_old;
      const Incident* incident = run->incident_of(cell.test);
      is_old = incident != nullptr &&
               ++newer[{cell.test, incident->signature, is_proposed(run->info)}] > kKept;
      return is_old;
    });
    if (column->second.empty()) run->named.erase(column);
  }
}

/// Keeps only the test order of each test's newest failure. Only that one is searched for a
/// polluter, and shuffled orders are large.
void drop_old_orders(History& history) {
  constexpr std::size_t kKept = 100;
  std::set<TestIndex> covered;
  std::size_t kept = 0;
  for (auto run = history.runs.rbegin(); run != history.runs.rend(); ++run) {
    const auto column = run->named.find(run_column::kOrder);
    if (column == run->named.end()) continue;
    const std::size_t before = covered.size();
    for (const Incident& incident : run->incidents) covered.insert(incident.test);
    if (covered.size() == before || ++kept > kKept) run->named.erase(column);
  }
}

/// Passing orders only show whether a flake depends on the order, for which the newest are enough.
void drop_old_passing_orders(History& history) {
  constexpr std::size_t kMostListed = 200'000;
  std::size_t listed = 0;
  for (auto run = history.runs.rbegin(); run != history.runs.rend(); ++run) {
    for (const Cell& cell : run->cells(run_column::kPassingOrder))
      listed += cell.tests ? cell.tests->size() : 0;
    if (listed > kMostListed) run->named.erase(run_column::kPassingOrder);
  }
}

/// Keeps the test lists of each job's latest runs, which are all that it is compared with. Pull
/// requests are counted apart, so that they cannot push out a branch's.
void drop_old_job_tests(History& history) {
  constexpr std::uint32_t kKept = 25;
  std::map<std::tuple<std::string, std::string, std::string, std::string>, std::uint32_t> newer;
  for (auto run = history.runs.rbegin(); run != history.runs.rend(); ++run) {
    const RunInfo& info = run->info;
    const auto is_recent = [&](const JobPart& part) {
      return ++newer[{info.workflow, info.variant, std::string{part.job} + std::string{part.shard},
                      is_proposed(info) ? "" : info.branch}] <= kKept;
    };
    const std::vector<JobPart> parts = job_parts(*run);
    if (parts.empty() || std::ranges::count_if(parts, is_recent) > 0) continue;
    for (Cell& cell : run->named[run_column::kJobTests]) cell.tests = nullptr;
  }
}

void drop_unused_variants(Stored& stored) {
  std::set<std::pair<std::string_view, std::string_view>> used;
  for (const Run& run : stored.history.runs) used.emplace(run.info.workflow, run.info.variant);
  std::erase_if(stored.ledger.variants, [&](const auto& entry) {
    return !used.contains({entry.first.first, entry.second});
  });
}

void drop_leftovers(History& history, Timestamp cutoff) {
  drop_old_samples(history, cutoff);
  drop_unused_tests(history);
  drop_unused_signatures(history);
}

}  // namespace

void drop_unused_tests(History& history) {
  TestSet held;
  for (const Run& run : history.runs) held = held.united(run.ran).united(run.skipped);
  if (held.size() == history.tests.size()) return;
  std::vector<bool> used(history.tests.size());
  held.for_each([&](TestIndex test) { used[test] = true; });
  const auto position = drop_unused(history.tests, used);
  Renumbering{position, {}}.apply(history);
}

std::size_t prune(Stored& stored, Days keep, Timestamp now) {
  History& history = stored.history;
  drop_old_errors(history);
  drop_old_orders(history);
  drop_old_passing_orders(history);
  drop_old_job_tests(history);
  std::optional<Timestamp> newest;
  for (const Run& run : history.runs) {
    const Timestamp time = run.info.started_at;
    if (is_dated(run) && time <= now + Days{1}) newest = std::max(newest.value_or(time), time);
  }
  if (!newest) return 0;
  const Timestamp cutoff = *newest - keep;
  Ledger& ledger = stored.ledger;
  std::erase_if(ledger.processed, [&](const auto& entry) { return entry.second < cutoff; });
  const std::size_t dropped = std::erase_if(
      history.runs, [&](const Run& run) { return is_dated(run) && run.info.started_at < cutoff; });
  if (dropped == 0) return 0;
  drop_leftovers(history, cutoff);
  drop_unused_variants(stored);
  return dropped;
}

void drop_details_of_mass_failures(Run& run, const std::vector<Test>& tests) {
  constexpr std::size_t kKept = 100;
  const auto column = run.named.find(run_column::kErrors);
  if (column == run.named.end() || run.incidents.size() <= kKept) return;
  std::map<SignatureIndex, std::vector<TestIndex>> by_error;
  for (const Incident& incident : run.incidents)
    by_error[incident.signature].push_back(incident.test);
  std::vector<bool> is_dropped(tests.size());
  for (auto& [error, failed] : by_error) {
    if (failed.size() <= kKept || 20 * failed.size() < run.ran.size()) continue;
    // By id, since the tests' numbers depend on which runs were read before.
    std::ranges::nth_element(failed, failed.begin() + kKept, {},
                             [&](TestIndex test) { return std::string_view{tests[test].id}; });
    for (const TestIndex test : std::span{failed}.subspan(kKept)) is_dropped[test] = true;
  }
  std::erase_if(column->second, [&](const Cell& cell) { return is_dropped[cell.test]; });
}

void drop_runs(History& history, const std::function<bool(const Run&)>& unwanted) {
  std::erase_if(history.runs, unwanted);
  drop_leftovers(history, Timestamp::max());
}

void drop_standalone_cells(History& history) {
  drop_cells(history.named, [](const Cell& cell) {
    return cell.test == kNoTest && cell.signature == kNoSignature;
  });
}

}  // namespace flaky::history
