#include "collect/history_branch.hpp"

#include <boost/test/unit_test.hpp>

#include "fake_branch_store.hpp"
#include "fake_clock.hpp"
#include "fake_run_store.hpp"
#include "histories.hpp"
#include "support/text.hpp"

BOOST_AUTO_TEST_SUITE(history_branch)

using namespace flaky;
using namespace flaky::collect;
using namespace std::chrono_literals;

namespace {

constexpr std::string_view kSealed =
    "Chain: 51 commits, 9 bytes\nSealed: the branch is about to start anew.";

History run_number(std::size_t number) {
  return testing::HistoryBuilder{}.runs(std::string(number, 'P')).newest_run();
}

struct Writers {
  testing::FakeRunStore store;
  testing::FakeBranchStore branches;
  FakeClock clock;
  Repository repository{store, {.history_branch = "history", .keep = Days{90}}, clock};

  /// As a job that knows only this run. Returns its warnings.
  std::vector<Warning> write(std::size_t number) {
    Gathered gathered{.stored = {run_number(number)}};
    HistoryBranch{repository, branches}.write(gathered, store.now + Days{10});
    return gathered.warnings;
  }

  /// Just before the next update, another job writes this run.
  void race_with(std::size_t number) {
    branches.before_update = [this, number, raced = false]() mutable {
      if (!std::exchange(raced, true)) write(number);
    };
  }

  std::string stored_runs() {
    std::vector<std::string> ids;
    const History stored = history::decode(branches.tip_commit().tree, "tip", {});
    ids.reserve(stored.runs.size());
    for (const Run& run : stored.runs) ids.push_back(run.info.id);
    return join(ids, " ");
  }
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(writers_that_race_to_make_or_move_it_lose_nothing, Writers) {
  race_with(1);
  write(2);
  BOOST_TEST(stored_runs() == "1 2");
  race_with(3);
  write(4);
  BOOST_TEST(stored_runs() == "1 2 3 4");
}

BOOST_FIXTURE_TEST_CASE(a_writer_that_always_loses_gives_up, Writers) {
  write(1);
  branches.before_update = [&] { branches.push("Rival", branches.tip_commit().tree); };
  BOOST_CHECK_THROW(write(2), Error);
  BOOST_TEST(stored_runs() == "1");
  BOOST_TEST((clock.elapsed() > 0s && clock.elapsed() < 90s));
}

BOOST_FIXTURE_TEST_CASE(nothing_new_makes_no_commit, Writers) {
  write(1);
  write(1);
  BOOST_TEST(branches.commits.size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(a_long_branch_is_sealed_and_starts_anew, Writers) {
  branches.push("Chain: 49 commits, 9 bytes", history::encode(run_number(1)));
  write(2);
  BOOST_TEST(branches.tip_commit().parents.size() == 1U);
  write(3);
  BOOST_TEST(contains(branches.commits.at("commit-2").message, "Sealed"));
  BOOST_TEST(branches.tip_commit().parents.empty());
  BOOST_TEST(stored_runs() == "1 2 3");
}

BOOST_FIXTURE_TEST_CASE(a_refused_force_push_lifts_the_seal, Writers) {
  branches.push("Chain: 50 commits, 9 bytes", history::encode(run_number(1)));
  branches.allows_force = false;
  BOOST_TEST(contains(write(2).at(0).message, "Allow force pushes"));
  BOOST_TEST(!contains(branches.tip_commit().message, "Sealed"));
  BOOST_TEST(stored_runs() == "1 2");
}

BOOST_FIXTURE_TEST_CASE(nobody_builds_on_a_seal_until_its_writer_seems_dead, Writers) {
  branches.push(kSealed, history::encode(run_number(1)));
  write(2);
  BOOST_TEST((clock.elapsed() >= 10s));
  BOOST_TEST(stored_runs() == "1 2");
}

BOOST_FIXTURE_TEST_CASE(a_damaged_file_gives_way_to_the_commit_before, Writers) {
  write(1);
  branches.push("Damage", branches.tip_commit().tree.substr(0, 30));
  BOOST_TEST(write(2).size() == 1U);
  BOOST_TEST(stored_runs() == "1 2");
}

BOOST_FIXTURE_TEST_CASE(a_later_releases_file_and_other_work_are_left_alone, Writers) {
  std::string later = history::encode(run_number(1));
  later.at(8) = 17;  // The format's number.
  branches.push("Later release", later);
  BOOST_CHECK_THROW(write(2), history::NewerHistory);
  branches.push("Other work", "");
  BOOST_CHECK_THROW(write(2), Error);
  BOOST_TEST(branches.commits.size() == 2U);
}

BOOST_AUTO_TEST_SUITE_END()
