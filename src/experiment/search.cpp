#include "experiment/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <tuple>

#include "judge/evidence.hpp"
#include "judge/known_errors.hpp"
#include "support/text.hpp"

namespace flaky::experiment {
namespace {

/// One kind of condition to try.
struct Probe {
  /// Gives the condition for each of its runs, counted from 0.
  std::function<Condition(std::uint32_t)> condition_for;
  /// Its share of the time.
  double weight = 1;
  std::uint32_t most_runs = 0;
  /// The causes that it would reveal, separated by spaces.
  std::string_view causes;

  Condition next;
  /// The expected time of its runs so far, including `next`.
  Seconds spent{};
  std::uint32_t runs = 0;
  std::uint32_t telling_runs = 0;

  /// Gives up early if the test never runs, or only fails with another error.
  [[nodiscard]] bool is_used_up() const {
    return runs >= (telling_runs == 0 ? std::min(most_runs, 5U) : most_runs);
  }
};

class Search {
 public:
  Search(Lab& lab, const TestResult& test, const Clues& clues)
      : lab_{lab}, test_{test}, clues_{clues}, inquiry_{lab, test, clues} {}

  SearchResult run() {
    bool out_of_time = false;
    try {
      const Condition usual = whole_suite();
      if (lab_.is_elsewhere() || !is_explained({usual, inquiry_.count(usual, lab_.first())}))
        probe();
    } catch (const OutOfTime&) {
      out_of_time = true;
    }
    SearchResult result = inquiry_.conclude();
    result.out_of_time = out_of_time;
    result.skipped = untried_on_this_system();
    if (!lab_.harness().can_shift_clock)
      result.skipped.emplace_back(
          "another date or hour, which needs libfaketime and a runner that it works with");
    return result;
  }

 private:
  bool is_explained(const Lead& lead) {
    return lead.seen.result == Observation::Result::failed && inquiry_.follow(lead);
  }

  void add(const Condition& condition, double weight, std::uint32_t most, std::string_view causes) {
    probes_.push_back({[condition](std::uint32_t) { return condition; }, weight, most, causes});
  }

  /// The condition of running after these tests. If the runner takes only a seed for its order,
  /// uses the seed known to put most of them first.
  Condition after(Ids tests) {
    Condition condition{.company = Company::chosen, .after = std::move(tests)};
    if (lab_.harness().traits.takes_order) return condition;
    condition.order = lab_.new_seed();
    std::ptrdiff_t most = 0;
    for (const auto& [before, order] : orders_seen_) {
      const auto own = std::ranges::count_if(
          condition.after,
          [&before = before](const std::string& id) { return before.contains(id); });
      if (own > most) std::tie(most, condition.order) = std::pair{own, order};
    }
    return condition;
  }

  /// One suspect from each class, likeliest first. A class's other tests often clean up after a
  /// polluter.
  Ids one_of_each_class(std::uint32_t turn) {
    std::map<std::string_view, Ids> classes;
    for (const std::string& id : suspects_) classes[lab_.find(id)->name.classname].push_back(id);
    Ids tests;
    for (const auto& [name, own] : classes) tests.push_back(own[turn % own.size()]);
    return tests;
  }

  Ids a_few_at_random() {
    std::mt19937 random{lab_.new_seed()};
    const double size =
        std::pow(suspects_.size(), std::uniform_real_distribution{0.3, 0.9}(random));
    Ids tests;
    std::ranges::sample(suspects_, std::back_inserter(tests), std::lround(size), random);
    std::ranges::shuffle(tests, random);
    return tests;
  }

  /// Runs the test after only a few others. In every order of the whole suite that the runner
  /// offers, a test that cleans up may come between a polluter and its victim.
  Condition after_a_few(std::uint32_t turn) {
    if (suspects_.empty()) suspects_ = inquiry_.suspects();
    if (turn % 3 == 0) return after({suspects_[turn / 3 % suspects_.size()]});
    return after(turn % 3 == 1 ? one_of_each_class(turn / 3) : a_few_at_random());
  }

  Condition reordered(std::uint32_t turn) {
    turn += lab_.harness().traits.takes_order ? 0 : 1;
    // Alternate odd and even orders, which `Lab::tests_for` treats differently.
    const std::uint32_t order =
        turn <= Condition::kReversed ? turn : lab_.new_seed() / 2 * 2 + turn % 2;
    return {.company = Company::reordered, .order = order};
  }

  /// A test that fails when run twice is often failed by other tests too, and that is the failure
  /// that a shuffled suite meets. Looks for one in a few orders, within a quarter of the time left.
  bool finds_another_polluter() {
    constexpr std::uint32_t kTurns = 10;
    const Seconds kept = 0.75 * lab_.left();
    for (std::uint32_t turn = 0; turn < kTurns && !lab_.company_of(test_).empty(); ++turn) {
      const Condition order = turn % 2 == 0 ? reordered(turn / 2) : after_a_few(turn / 2 * 3);
      if (lab_.left() - lab_.expected_time(order, &test_) < kept) break;
      if (is_explained({order, inquiry_.attempt(order)})) return true;
    }
    return false;
  }

  void add_orders() {
    const Ids company = lab_.company_of(test_);
    if (company.empty()) return;
    const bool takes_order = lab_.harness().traits.takes_order;
    for (const Ids& order : clues_.failing_orders) {
      const auto after_those = [this, order, takes_order](std::uint32_t turn) {
        return Condition{Company::chosen, order, takes_order || turn == 0 ? 0 : lab_.new_seed()};
      };
      probes_.push_back({after_those, 30, takes_order ? 3U : 6U});
    }
    const auto size = static_cast<std::uint32_t>(std::min<std::size_t>(company.size(), 200));
    probes_.push_back({[this](std::uint32_t turn) { return reordered(turn); }, 5,
                       std::min(10 + 4 * size, 100U), "order-dependency"});
    probes_.push_back({[this](std::uint32_t turn) { return after_a_few(turn); }, 4, 3 * size + 3,
                       "order-dependency"});
  }

  void add_probes() {
    const Condition plain = lab_.plainest();
    const Condition usual = whole_suite();
    add(plain, 4, 300, "randomness unordered-collection floating-point concurrency network");
    const execute::RunnerTraits& runner = lab_.harness().traits;
    if (runner.runs_twice) add(plain.with(Factor::twice), 8, 2, "order-dependency");
    add_orders();
    if (plain != usual) add(usual, 2, 60, "resource");
    for (const Condition& setting : with_other_settings(plain))
      add(setting, 0.7, 3, setting.factor == Factor::time_zone ? "clock" : "environment");
    if (!lab_.harness().traits.parallel_command.empty())
      add(usual.with(Factor::workers), 1, 20, "resource");
    for (const Condition& clock :
         lab_.harness().can_shift_clock ? with_other_clocks(plain) : std::vector<Condition>{})
      add(clock, 0.7, 2, "clock");
    if (runner.delays_callbacks)
      add(plain.with(Factor::late_callbacks), 6, 40, "timing concurrency");
    // Two builds in one folder would spoil each other's classes.
    if (!runner.is_jvm && plain != usual) add(plain.with(Factor::side_by_side), 4, 30, "resource");
    add(plain.with(Factor::short_pauses), 2, 60, "timing concurrency clock");
    add(plain.with(Factor::long_pauses), 1.5, 30, "timing");
    add(plain.with(Factor::low_priority), 1.5, 30, "timing concurrency");
    for (Probe& probe : probes_) {
      if (!clues_.cause.empty() && contains(probe.causes, clues_.cause)) probe.weight *= 3;
      prepare(probe);
    }
  }

  void prepare(Probe& probe) {
    probe.next = probe.condition_for(probe.runs);
    probe.spent += lab_.expected_time(probe.next, &test_);
  }

  void probe() {
    add_probes();
    while (!probes_.empty()) {
      const auto probe = std::ranges::min_element(
          probes_, {}, [](const Probe& one) { return one.spent / one.weight; });
      const Lead lead{probe->next, inquiry_.attempt(probe->next)};
      const bool pollutes_itself =
          lead.condition.factor == Factor::twice && lead.seen.result == Observation::Result::failed;
      if (pollutes_itself && clues_.prefers_other_polluters && finds_another_polluter()) return;
      if (is_explained(lead)) return;
      ++probe->runs;
      if (lead.condition.company == Company::reordered) {
        const Ids& before = lead.seen.before;
        // A repeated order suggests that the runner has few to offer, so spend less time on them.
        if (!orders_seen_.try_emplace({before.begin(), before.end()}, lead.condition.order)
                 .second &&
            !lab_.harness().traits.takes_order)
          probe->weight /= 2;
      }
      if (lead.seen.result == Observation::Result::passed ||
          lead.seen.result == Observation::Result::failed) {
        ++probe->telling_runs;
      }
      prepare(*probe);
      if (probe->is_used_up()) probes_.erase(probe);
      lab_.report_progress(
          [&] { return "Still searching, after " + count_of(lab_.rounds(), "round"); });
    }
  }

  Lab& lab_;
  const TestResult& test_;
  const Clues& clues_;
  Inquiry inquiry_;
  std::vector<Probe> probes_;
  Ids suspects_;
  /// Each set of tests that has run before the test, with an order that gives it.
  std::map<std::set<std::string>, std::uint32_t> orders_seen_;
};

/// The test's flakes or, if it has none, all its failures outside outages. Newest first.
std::vector<judge::TestIncident> incidents_to_reproduce(const judge::Records& records,
                                                        TestIndex test) {
  std::vector<judge::TestIncident> incidents =
      weigh_evidence(records.of(test), records.runs, judge::Rule::evidence,
                     records.policy.min_flips)
          .record.incidents;
  const bool has_flake =
      std::ranges::any_of(incidents, judge::is_flake, &judge::TestIncident::finding);
  std::erase_if(incidents, [&](const judge::TestIncident& one) {
    return has_flake ? !judge::is_flake(one.finding) : one.finding == FailureFinding::mass_failure;
  });
  std::ranges::sort(incidents, std::greater{},
                    [&](const judge::TestIncident& one) { return records.runs[one.position].run; });
  return incidents;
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

SearchResult reproduce(Lab& lab, const TestResult& test, const Clues& clues) {
  return Search{lab, test, clues}.run();
}

Clues recorded_clues(const judge::Records& records, TestIndex test) {
  constexpr std::size_t kMostOrders = 2;
  Clues clues;
  std::vector<judge::TestIncident> incidents = incidents_to_reproduce(records, test);
  for (const judge::TestIncident& incident : incidents) {
    if (clues.failing_orders.size() == kMostOrders) break;
    Ids order = tests_before(records.history, records.run_at(incident.position), test);
    if (!order.empty() && std::ranges::count(clues.failing_orders, order) == 0)
      clues.failing_orders.push_back(std::move(order));
  }
  std::erase_if(incidents, [&](const judge::TestIncident& one) {
    return records.history.signatures[one.signature].empty();
  });
  if (incidents.empty()) return clues;
  clues.is_recorded_error = [&records, test, incidents](const Round& round,
                                                        const TestResult& wanted) {
    return std::ranges::any_of(round.results, [&](const TestResult& result) {
      const auto own =
          result.name == wanted.name ? round.recorded.find_test(result.id) : std::nullopt;
      return own && match_failure({result.signature, errors_of(round.recorded.runs.front(), *own)},
                                  incidents, test, records)
                            .likeness != judge::Likeness::different;
    });
  };
  return clues;
}

}  // namespace flaky::experiment
