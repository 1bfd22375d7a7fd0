#include "judge/gate.hpp"

#include <boost/test/unit_test.hpp>
#include <functional>
#include <random>

#include "histories.hpp"
#include "judge/run_facts.hpp"

namespace flaky::gate_test {
namespace {

using enum BlameGround;
using judge::FailOn;
using judge::GateRules;
using judge::RunFacts;
using judge::TestOutcome;
using Why = objection::UnexcusedFailures::Why;

struct Situation {
  RunFacts facts;
  GateRules rules;

  JudgedFailure& failure() { return facts.failures.at(0); }
  [[nodiscard]] GateResult decide() const { return judge::decide_gate(facts, rules); }
};
using Edit = std::function<void(Situation&)>;

/// A pull request whose one failure is a known flake, and quarantined. Both gates pass it.
Situation excused_flake(FailOn fail_on) {
  return {{.observed = {.test_outcome = TestOutcome::failure},
           .variants = {{.variant = "linux", .tests_run = 100}},
           .failures = {{{.test = "t", .variant = "linux", .signature = "A"}, {known_flake}}},
           .proposed = true},
          {.fail_on = fail_on, .quarantined = {{"t", {{"linux"}, {"A"}}}}}};
}

struct Row {
  std::string_view name;
  Edit edit;
  Objection objection;
};

void check_sole_objection(const Row& row, FailOn fail_on) {
  Situation situation = excused_flake(fail_on);
  BOOST_REQUIRE(situation.decide().passed());
  row.edit(situation);
  const std::vector<Objection> found = situation.decide().objections;
  BOOST_TEST_REQUIRE(found.size() == 1U, row.name);
  BOOST_TEST_REQUIRE(found[0].index() == row.objection.index(), row.name);
  if (const auto* expected = std::get_if<objection::UnexcusedFailures>(&row.objection))
    BOOST_TEST((std::get<objection::UnexcusedFailures>(found[0]).why == expected->why), row.name);
}

Objection unexcused(Why why) { return objection::UnexcusedFailures{why}; }

/// Each takes evidence away or adds trouble, and by itself turns either gate red.
std::vector<Row> troubles() {
  using namespace objection;
  return {
      {"no report", [](Situation& s) { s.facts.variants.clear(); }, NoReport{}},
      {"unreadable", [](Situation& s) { ++s.facts.observed.unreadable_reports; },
       UnreadableReports{}},
      {"damaged",
       [](Situation& s) {
         for (auto& run : s.facts.variants) run.damaged = true;
       },
       DamagedReport{}},
      {"empty",
       [](Situation& s) {
         for (auto& run : s.facts.variants) run.tests_run = 0;
       },
       NoTestRan{}},
      {"cut short",
       [](Situation& s) {
         for (auto& run : s.facts.variants) run.missing.emplace();
       },
       MissingTests{}},
      {"stale",
       [](Situation& s) {
         for (auto& run : s.facts.variants) run.stale = true;
       },
       StaleReport{}},
      {"added file", [](Situation& s) { s.facts.observed.unreported_files = {"a.test.js"}; },
       UnreportedFile{}},
      {"cancelled", [](Situation& s) { s.facts.observed.test_outcome = TestOutcome::cancelled; },
       StepCancelled{}},
      {"skipped", [](Situation& s) { s.facts.observed.test_outcome = TestOutcome::skipped; },
       StepSkipped{}},
      {"history", [](Situation& s) { s.facts.observed.history_unread = true; }, UnreadHistory{}},
      {"changes", [](Situation& s) { s.facts.observed.changes_unknown = true; }, UnknownChanges{}},
      {"list", [](Situation& s) { s.facts.observed.quarantine_list_unread = true; },
       UnreadQuarantineList{}},
      {"settings", [](Situation& s) { s.facts.observed.settings_unusable = true; },
       UnusableSettings{}},
      {"named report", [](Situation& s) { s.facts.observed.missing_reports = {"a.xml"}; },
       MissingReport{}},
      {"variant", [](Situation& s) { s.facts.missing_variants = {"mac"}; }, MissingVariant{}},
      {"another job", [](Situation& s) { s.facts.observed.reports_may_be_anothers = true; },
       ReportsOfAnotherJob{}},
      {"mass",
       [](Situation& s) {
         s.facts.failures.push_back({{.test = "t"}, {shared_error}});
       },
       unexcused(Why::mass_failure)}};
}

template <class Items>
auto pick(std::mt19937& random, const Items& items) {
  return items[random() % items.size()];
}

JudgedFailure random_failure(std::mt19937& random) {
  return {{.test = random() % 4 == 0 ? "u" : "t",
           .variant = random() % 4 == 0 ? "mac" : "linux",
           .signature = random() % 4 == 0 ? "B" : "A",
           .history = {.edited = random() % 8 == 0, .persistent = random() % 8 == 0}},
          {pick(random, std::array{known_flake, known_flake, failing_on_base, no_known_flake})}};
}

/// A known flake is a reason for a test step to fail, so this is the one objection that a further
/// failure may lift.
bool is_red_for_more_than_its_exit(const GateResult& result) {
  return std::ranges::any_of(result.objections, [](const Objection& one) {
    return !std::holds_alternative<objection::UnexplainedStepFailure>(one);
  });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(gate)

BOOST_AUTO_TEST_CASE(no_flake_covers_for_what_was_not_seen) {
  for (const Row& row : troubles()) {
    check_sole_objection(row, FailOn::new_failures);
    check_sole_objection(row, FailOn::unquarantined);
  }
}

BOOST_AUTO_TEST_CASE(what_a_broken_base_may_hide_is_raised_only_if_it_would_be_excused) {
  Situation situation = excused_flake(FailOn::new_failures);
  situation.facts.runner = {.ran_to_the_end = false};
  situation.facts.proposed = false;
  situation.failure().verdict = {failing_on_base};
  const auto sole_objection = [&] {
    const std::vector<Objection> found = situation.decide().objections;
    BOOST_TEST_REQUIRE(found.size() == 1U);
    return found.front();
  };
  BOOST_TEST(std::holds_alternative<objection::NeverRanToTheEnd>(sole_objection()));
  situation.rules.quarantined.clear();
  BOOST_TEST(std::holds_alternative<objection::UnexcusedFailures>(sole_objection()));
}

BOOST_AUTO_TEST_CASE(new_failures_excuses_flakes_and_a_changes_broken_base) {
  const std::vector<Row> rows{
      {"new, and not quarantined",
       [](Situation& s) {
         s.failure().verdict = {no_known_flake};
         BOOST_TEST(s.decide().passed());
         s.rules.quarantined.clear();
       },
       unexcused(Why::new_failure)},
      {"broken default branch",
       [](Situation& s) {
         s.failure().verdict = {failing_on_base};
         s.rules.quarantined.clear();
         BOOST_TEST(s.decide().passed());
         s.facts.proposed = false;
       },
       unexcused(Why::base_without_proposal)},
      {"no failure explains the step", [](Situation& s) { s.facts.failures.clear(); },
       objection::UnexplainedStepFailure{}}};
  for (const Row& row : rows) check_sole_objection(row, FailOn::new_failures);
}

BOOST_AUTO_TEST_CASE(unquarantined_excuses_only_what_an_entry_covers) {
  const std::vector<Row> rows{
      {"unlisted", [](Situation& s) { s.failure().test = "u"; }, unexcused(Why::not_quarantined)},
      {"variant", [](Situation& s) { s.failure().variant = "mac"; },
       unexcused(Why::quarantined_elsewhere)},
      {"edited", [](Situation& s) { s.failure().history.edited = true; },
       unexcused(Why::quarantined_but_edited)},
      {"persistent", [](Situation& s) { s.failure().history.persistent = true; },
       unexcused(Why::quarantined_but_persistent)},
      {"error", [](Situation& s) { s.failure().signature = "B"; },
       unexcused(Why::quarantined_for_another_error)},
      {"an entry with no errors leans on the history",
       [](Situation& s) {
         s.rules.quarantined["t"] = {};
         BOOST_TEST(s.decide().passed());
         s.failure().verdict = {no_known_flake};
         s.failure().history.seen_as = {"A"};
         BOOST_TEST(s.decide().passed());
         s.failure().history.seen_as.clear();
       },
       unexcused(Why::quarantined_for_no_error)},
      {"a listed signature with other details",
       [](Situation& s) { s.failure().history.difference.emplace(); },
       unexcused(Why::quarantined_for_another_error)}};
  for (const Row& row : rows) check_sole_objection(row, FailOn::unquarantined);
}

BOOST_AUTO_TEST_CASE(a_run_that_succeeded_needs_nothing_to_excuse_it) {
  const RunFacts facts{.observed = {.test_outcome = TestOutcome::success,
                                    .missing_reports = {"a.xml"},
                                    .history_unread = true,
                                    .changes_unknown = true,
                                    .quarantine_list_unread = true,
                                    .settings_unusable = true},
                       .variants = {{.tests_run = 5, .stale = true, .missing = {{"", 95, 100}}}}};
  const judge::GateRules rules{.fail_on = FailOn::new_failures};
  BOOST_TEST(judge::decide_gate(facts, rules).passed());

  RunFacts without_leg = facts;
  without_leg.missing_variants = {"mac"};
  BOOST_TEST(!judge::decide_gate(without_leg, rules).passed());
  RunFacts without_shard = facts;
  without_shard.variants.front().lacks_a_shard = true;
  BOOST_TEST(!judge::decide_gate(without_shard, rules).passed());
}

BOOST_AUTO_TEST_CASE(less_evidence_or_more_trouble_never_turns_red_green) {
  std::mt19937 random{11};
  std::vector<Edit> edits{[](Situation& s) { s.rules.quarantined.clear(); },
                          [](Situation& s) { s.facts.proposed = false; },
                          [](Situation& s) { s.facts.observed.one_shard = false; },
                          [](Situation& s) {
                            for (JudgedFailure& failure : s.facts.failures) {
                              if (failure.blame() != Blame::mass)
                                failure.verdict = {no_known_flake};
                            }
                          }};
  edits.insert(edits.end(), 6,
               [&](Situation& s) { s.facts.failures.push_back(random_failure(random)); });
  for (const Row& row : troubles()) edits.push_back(row.edit);

  int greens = 0;
  int reds = 0;
  for (int round = 0; round < 2000; ++round) {
    Situation situation =
        excused_flake(pick(random, std::array{FailOn::new_failures, FailOn::unquarantined}));
    situation.facts.failures.resize(random() % 2);
    situation.facts.observed.one_shard = random() % 4 == 0;
    situation.facts.observed.test_outcome =
        pick(random, std::array{TestOutcome::unknown, TestOutcome::success, TestOutcome::failure});
    for (int step = 0; step < 4; ++step) {
      const bool red = is_red_for_more_than_its_exit(situation.decide());
      ++(red ? reds : greens);
      pick(random, edits)(situation);
      if (red) BOOST_TEST_REQUIRE(!situation.decide().passed(), "round " << round);
    }
  }
  BOOST_TEST(std::min(greens, reds) > 2000);
}

BOOST_AUTO_TEST_CASE(failing_one_more_test_never_turns_a_judged_run_green) {
  std::mt19937 random{12};
  const judge::Policy policy;
  int greens = 0;
  int reds = 0;
  for (int round = 0; round < 150; ++round) {
    const auto random_results = [&](unsigned one_in) {
      testing::HistoryBuilder::Results results;
      for (char name = 'a'; name < 'm'; ++name) {
        const bool fails = name < 'e' && random() % one_in == 0;
        results[{name}] = fails ? pick(random, std::string_view{"FFFRE"}) : 'P';
      }
      return results;
    };
    testing::HistoryBuilder past;
    for (int run = 0; run < 25; ++run) past.run(random_results(6));
    const auto passes = [&](const testing::HistoryBuilder::Results& results) {
      testing::HistoryBuilder all = past;
      all.run(results, 7);
      CodeChange unknown;
      const RunFacts facts =
          judge::gather_facts({all.history, policy}, {.runs = all.newest_run()}, unknown);
      return judge::decide_gate(facts, {.fail_on = FailOn::new_failures}).passed();
    };
    auto results = random_results(2);
    const bool green = passes(results);
    ++(green ? greens : reds);
    for (auto& [name, result] : results) {
      if (green || result != 'P') continue;
      result = pick(random, std::string_view{"FE"});
      BOOST_TEST_REQUIRE(!passes(results), "round " << round << ", test " << name);
    }
  }
  BOOST_TEST(std::min(greens, reds) > 20);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace flaky::gate_test
