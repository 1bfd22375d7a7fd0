#include <boost/test/unit_test.hpp>

#include "experiment/fix_checks.hpp"
#include "experiment/inquiry.hpp"
#include "experiment/polluters.hpp"
#include "experiment/search.hpp"
#include "history/experiment_notes.hpp"
#include "history/origin.hpp"
#include "render/experiments.hpp"
#include "simulated_suite.hpp"
#include "support/text.hpp"

namespace flaky::experiment_test {
namespace {

using namespace testing;
using experiment::Ids;

SearchResult search(SimulatedSuite& suite, const std::string& id,
                    const experiment::Clues& clues = {}) {
  experiment::Lab lab = suite.lab();
  return experiment::reproduce(lab, *lab.find(id), clues);
}

/// For each of some seeds, with a runner that takes an order and with one that takes a seed.
void with_many_suites(std::size_t size, const std::function<void(SimulatedSuite&)>& check) {
  for (std::uint32_t seed = 0; seed < 12; ++seed) {
    SimulatedSuite suite{size, seed};
    suite.traits.takes_order = seed % 2 == 0;
    BOOST_TEST_CONTEXT("seed " << seed) { check(suite); }
  }
}

std::string condition_found(SimulatedSuite& suite, const std::string& id) {
  return render::condition_of(search(suite, id).best);
}

FixCheck verify(SimulatedSuite& suite, const Reproduction& known, Seconds budget = Seconds{600}) {
  FixCheck check = experiment::plan_fix_check(known.test, &known, {});
  experiment::Lab lab = suite.lab(budget);
  experiment::run_fix_checks(lab, {&check, 1});
  return check;
}

Ids ids_of(const std::vector<Reproduction>& findings) {
  Ids ids;
  for (const Reproduction& finding : findings) ids.push_back(finding.test);
  return ids;
}

bool is_slowed(const execute::Request& request) {
  return std::ranges::any_of(
      request.wrapper, [](const std::string& word) { return word == "pauses" || word == "load"; });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(experiments)

BOOST_AUTO_TEST_CASE(a_polluter_is_named_wherever_it_stands) {
  for (const std::string polluter : {"t3", "t57"}) {
    with_many_suites(60, [&](SimulatedSuite& suite) {
      suite.tests["t30"] = failing_after(polluter);
      BOOST_TEST(condition_found(suite, "t30") == "order: after " + polluter);
    });
  }
}

BOOST_AUTO_TEST_CASE(a_test_that_pollutes_itself_does_not_hide_another_polluter) {
  with_many_suites(30, [](SimulatedSuite& suite) {
    suite.traits.runs_twice = true;
    suite.tests["t3"] = failing_when([](const Surroundings& now) { return now.request.twice; });
    const Reproduction twice = search(suite, "t3").best;
    BOOST_TEST(render::condition_of(twice) == "order: twice in one process");
    if (!suite.traits.takes_order) return;

    suite.tests["t3"] = failing_when(
        [](const Surroundings& now) { return now.request.twice || now.follows("t20"); });
    BOOST_TEST(condition_found(suite, "t3") == "order: after t20");
    suite.tests["t3"] = failing_after("t20");
    BOOST_TEST(!verify(suite, twice).is_proved());
  });
}

BOOST_AUTO_TEST_CASE(two_polluters_that_act_together_are_named_in_their_order) {
  with_many_suites(40, [](SimulatedSuite& suite) {
    suite.tests["t5"] = failing_when([](const Surroundings& now) {
      return std::find(std::ranges::find(now.earlier, "t31"), now.earlier.end(), "t12") !=
             now.earlier.end();
    });
    BOOST_TEST(condition_found(suite, "t5") == "order: after t31 and then t12");
  });
}

BOOST_AUTO_TEST_CASE(pollution_that_shows_only_sometimes_is_narrowed_all_the_same) {
  with_many_suites(40, [](SimulatedSuite& suite) {
    suite.tests["t20"] = failing_when(
        [](const Surroundings& now) { return now.follows("t33") && now.by_chance(0.3); });
    const Reproduction found = search(suite, "t20").best;
    BOOST_TEST(render::condition_of(found) == "order: after t33");
    BOOST_TEST(found.control.failures == 0U);
  });
}

BOOST_AUTO_TEST_CASE(a_polluter_is_found_though_every_other_test_cleans_up) {
  with_many_suites(25, [](SimulatedSuite& suite) {
    suite.tests["t4"] = failing_when([](const Surroundings& now) {
      return !now.earlier.empty() && now.earlier.back() == "t15";
    });
    BOOST_TEST(condition_found(suite, "t4") == "order: after t15");
  });
}

BOOST_AUTO_TEST_CASE(a_crash_hides_neither_its_own_polluter_nor_another_tests) {
  for (const std::string victim : {"t2", "t3"}) {
    with_many_suites(20, [&](SimulatedSuite& suite) {
      suite.tests["t2"] = failing_after("t15");
      suite.tests["t3"] = failing_after("t15", "crash");
      BOOST_TEST(condition_found(suite, victim) == "order: after t15");
    });
  }
}

BOOST_AUTO_TEST_CASE(a_test_that_fails_alone_gets_its_setter) {
  with_many_suites(30, [](SimulatedSuite& suite) {
    suite.tests["t20"] = failing_when([](const Surroundings& now) { return !now.follows("t7"); });
    BOOST_TEST(condition_found(suite, "t20") == "order: alone, since it needs t7 to run first");
  });
}

BOOST_AUTO_TEST_CASE(a_plain_flake_is_hardly_ever_blamed_on_a_condition) {
  int wrong = 0;
  for (std::uint32_t seed = 0; seed < 400; ++seed) {
    SimulatedSuite suite{12, seed};
    suite.traits.seeds = {Factor::runner_seed};
    suite.tests["t8"] = failing_at(0.05 + 0.1 * (seed % 9));
    wrong += condition_found(suite, "t8") == "plain repeats, alone" ? 0 : 1;
  }
  BOOST_TEST(wrong <= 6);
}

BOOST_AUTO_TEST_CASE(each_factor_is_found_and_no_other) {
  const std::vector<std::pair<std::string, std::function<bool(const Surroundings&)>>> cases{
      {"time zone: TZ=Pacific/Pago_Pago",
       [](const auto& now) { return now.variable("TZ").ends_with("Pago"); }},
      {"locale: LC_ALL=tr_TR",
       [](const auto& now) { return now.variable("LC_ALL").starts_with("tr"); }},
      {"runner's seed", [](const auto& now) { return now.request.seed % 3 == 1; }},
      {"parallel workers",
       [](const auto& now) { return !now.request.command.empty() && now.by_chance(0.7); }},
      {"slowness", [](const auto& now) { return is_slowed(now.request) && now.by_chance(0.3); }},
      {"every time", [](const auto&) { return true; }}};
  for (const auto& [expected, fails] : cases) {
    if (!kSystem.is_posix && (contains(expected, "TZ=") || contains(expected, "LC_ALL="))) continue;
    SimulatedSuite suite{5, 1};
    suite.traits = {
        .takes_order = true, .seeds = {Factor::runner_seed}, .parallel_command = {"test", "-j"}};
    suite.tests["t2"] = failing_when(fails);
    BOOST_TEST(condition_found(suite, "t2").substr(0, expected.size()) == expected);
  }
}

BOOST_AUTO_TEST_CASE(another_error_than_the_recorded_one_is_no_reproduction) {
  SimulatedSuite suite{10, 1};
  suite.tests["t2"] = failing_after("t7", "another");
  const SearchResult result =
      search(suite, "t2", {.is_recorded_error = [](const auto&, const auto&) { return false; }});
  BOOST_TEST(!result.best.confirmed);
  BOOST_TEST(result.other_errors.at(0).message == "another");
}

BOOST_AUTO_TEST_CASE(a_dump_at_the_end_of_an_error_makes_no_test_a_polluter) {
  SimulatedSuite suite{10, 1};
  const std::string start(100, 'x');
  suite.tests["t9"] = [&](const Surroundings& now) {
    return now.follows("t4") ? start + std::to_string(now.earlier.size()) : "";
  };
  const auto is_recorded = [&](const execute::Round& round, const auto&) {
    return round.results.back().message == start + "9";
  };
  BOOST_TEST(render::condition_of(search(suite, "t9", {.is_recorded_error = is_recorded}).best) ==
             "order: after t4");
}

BOOST_AUTO_TEST_CASE(the_failing_runs_own_order_is_tried_first) {
  SimulatedSuite suite{200, 1};
  suite.tests["t2"] = failing_when(
      [](const Surroundings& now) { return now.earlier.size() < 9 && now.follows("t150"); });
  const SearchResult result =
      search(suite, "t2", {.failing_orders = {{"gone", "t90", "t150", "t4"}}});
  BOOST_TEST(render::condition_of(result.best) == "order: after t150");
  BOOST_TEST(suite.rounds < 20U);
}

BOOST_AUTO_TEST_CASE(a_search_ends_with_its_budget_and_says_what_it_ruled_out) {
  SimulatedSuite suite{10, 1};
  experiment::Lab lab = suite.lab(Seconds{10});
  const SearchResult result = experiment::reproduce(lab, *lab.find("t2"), {});
  BOOST_TEST((result.out_of_time && suite.rounds <= 102));
  const std::string text = render::console_search(result, "", {});
  BOOST_TEST(text.find("alone; so it fails under ") != std::string::npos, text);
}

BOOST_AUTO_TEST_CASE(suspects_that_share_rare_words_come_first) {
  const auto ranked = experiment::rank_by_shared_words(
      "assert currencyTable == {}", {"assert set_currency()", "assert tax", "assert total"});
  BOOST_TEST(ranked == (std::vector<std::size_t>{0, 2, 1}), boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(a_hunt_keeps_flaky_broken_and_stressed_tests_apart) {
  with_many_suites(20, [](SimulatedSuite& suite) {
    suite.tests["t1"] = failing_at(0.1);
    suite.tests["t2"] = failing_after("t15");
    suite.tests["t3"] = failing_after("t16", "crash");
    suite.tests["t4"] =
        failing_when([](const Surroundings& now) { return now.variable("TZ").empty(); });
    suite.tests["t5"] =
        failing_when([](const Surroundings& now) { return is_slowed(now.request); });
    experiment::Lab lab = suite.lab();
    const experiment::HuntResult found = experiment::hunt(lab, {});
    BOOST_TEST(ids_of(found.flaky) == (Ids{"t1", "t2", "t3"}), boost::test_tools::per_element());
    BOOST_TEST(render::condition_of(found.flaky.at(1)) == "order: after t15");
    BOOST_TEST(ids_of(found.always_failing) == Ids{"t4"}, boost::test_tools::per_element());
    BOOST_TEST(ids_of(found.under_stress) == Ids{"t5"}, boost::test_tools::per_element());
  });
}

BOOST_AUTO_TEST_CASE(the_runs_for_a_proof_follow_the_rate_and_how_well_it_is_known) {
  const auto runs = [](std::uint32_t failures, std::uint32_t of) {
    return experiment::runs_to_prove_a_fix({failures, of}, 0.001);
  };
  BOOST_TEST(runs(0, 0) == 135U);
  BOOST_TEST(runs(10'000, 100'000) == 66U);
  BOOST_TEST(runs(1, 10) == 135U);
  BOOST_TEST(runs(1, 100) == 688U);
  BOOST_TEST(runs(8, 8) == 20U);
}

BOOST_AUTO_TEST_CASE(an_unfixed_flake_is_refused_and_a_fixed_one_accepted) {
  int accepted = 0;
  constexpr std::uint32_t kFlakes = 600;
  for (std::uint32_t seed = 0; seed < kFlakes; ++seed) {
    SimulatedSuite suite{3, seed};
    suite.tests["t1"] = failing_at(std::array{0.05, 0.05, 0.1, 0.3}.at(seed % 4));
    const Reproduction found = search(suite, "t1").best;
    accepted += verify(suite, found).is_proved() ? 1 : 0;
    suite.tests.clear();
    BOOST_TEST_REQUIRE(verify(suite, found).is_proved());
  }
  BOOST_TEST_MESSAGE(accepted << " unfixed flakes were accepted");
  BOOST_TEST(accepted <= 3);
}

BOOST_AUTO_TEST_CASE(passes_count_only_after_the_polluter) {
  with_many_suites(10, [](SimulatedSuite& suite) {
    suite.tests["t2"] = failing_after("t7");
    const Reproduction found = search(suite, "t2").best;
    // Another test gives each seed another order.
    suite.ids.insert(suite.ids.begin(), "added");
    BOOST_TEST(verify(suite, found).count.failures == 1U);

    suite.ids[8] = "renamed";
    suite.tests["t2"] = failing_after("renamed");
    BOOST_TEST(verify(suite, found).count.failures == 1U);

    suite.tests.clear();
    BOOST_TEST(verify(suite, found).is_proved());
    BOOST_TEST(!verify(suite, found, Seconds{1}).is_proved());
    std::erase(suite.ids, "t2");
    BOOST_TEST(!verify(suite, found).is_proved());
  });
}

BOOST_AUTO_TEST_CASE(half_a_fix_is_refused) {
  SimulatedSuite suite{10, 1};
  suite.tests["t2"] = failing_after("t7");
  Reproduction found = search(suite, "t2").best;
  suite.tests["t2"] = failing_after("t8");
  BOOST_TEST(verify(suite, found).count.failures == 1U);

  suite.tests["t2"] = [](const Surroundings& now) { return now.by_chance(0.3) ? "skip" : ""; };
  BOOST_TEST(!verify(suite, found).is_proved());

  suite.tests.clear();
  suite.ids = {"t2"};
  BOOST_TEST(verify(suite, found).is_proved(), "its polluter was deleted");
  found.suite.command = "test everything";
  BOOST_TEST((verify(suite, found).obstacle == FixCheck::Obstacle::narrower_command));

  suite.tests["t2"] = failing_when(
      [](const Surroundings& now) { return now.variable("TZ").ends_with("Kiritimati"); });
  found.condition = Condition{}.with(Factor::time_zone, "Pacific/Pago_Pago");
  if (kSystem.is_posix) {
    BOOST_TEST(verify(suite, found).count.failures == 1U);
  } else {
    BOOST_CHECK_THROW(verify(suite, found), Error);
  }
}

BOOST_AUTO_TEST_CASE(a_fix_that_suits_only_the_failing_seed_is_refused) {
  SimulatedSuite suite{3, 1};
  suite.traits.seeds = {Factor::runner_seed};
  suite.tests["t1"] =
      failing_when([](const Surroundings& now) { return now.request.seed % 3 == 1; });
  const Reproduction found = search(suite, "t1").best;
  BOOST_TEST(found.condition.has_seed());
  suite.tests["t1"] =
      failing_when([](const Surroundings& now) { return now.request.seed % 3 == 2; });
  BOOST_TEST(!verify(suite, found).is_proved());
}

BOOST_AUTO_TEST_CASE(notes_are_believed_only_where_they_can_do_no_harm) {
  History history{
      .runs = {
          {}, {.info = {.pull_request = 7, .event = flaky::history::event_named("pull_request")}}}};
  const Condition condition{Company::chosen, {"b"}, 5, Factor::time_zone, "Pacific/Pago_Pago"};
  const auto note = [&](std::size_t run, const std::string& id, const Condition& own) {
    history::note_experiment(
        history.runs[run],
        Reproduction{.test = id, .condition = own, .count = {1, 2}, .confirmed = true});
  };
  note(0, "a", condition);
  note(0, "an option", condition.with(Factor::locale, "de -javaagent:x"));
  note(1, "of a change", condition);
  const Experiments read = history::read_experiments(history);
  BOOST_TEST(read.reproductions.size() == 1U);
  BOOST_TEST((read.reproductions.at("a").condition == condition));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace flaky::experiment_test
