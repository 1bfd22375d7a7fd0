#include <boost/test/unit_test.hpp>
#include <set>
#include <string>

#include "history/experiment_notes.hpp"
#include "history/origin.hpp"
#include "history/renames.hpp"
#include "history/stored.hpp"
#include "model/run_cells.hpp"
#include "quarantine/hidden_state.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

/// What release 1.1.0 stored must open whole. Its comment is tested through the binary.
namespace flaky::format_2_samples_test {
namespace {

using Texts = std::set<std::string>;

constexpr const char* kLogin = "tests.test_shop::test_login";

std::string sample(const std::string& name) { return read_file(FLAKY_TEST_DATA "/" + name); }

struct EveryColumn {
  History history = history::decode(sample("format-2/every-column.fdh"), "", {});

  [[nodiscard]] TestIndex test(std::string_view id) const {
    const auto found = std::ranges::find(history.tests, id, &Test::id);
    BOOST_REQUIRE(found != history.tests.end());
    return static_cast<TestIndex>(found - history.tests.begin());
  }
  template <class Predicate>
  [[nodiscard]] const Run& run_where(Predicate holds) const {
    const auto found = std::ranges::find_if(history.runs, holds);
    BOOST_REQUIRE(found != history.runs.end());
    return *found;
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(format_2_samples)

BOOST_FIXTURE_TEST_CASE(every_named_column_is_read_and_written_back, EveryColumn) {
  const std::string rewritten = history::encode(history);
  for (const History& read : {history, history::decode(rewritten, "", {})}) {
    std::map<std::string, std::size_t> cells;
    for (const auto& [name, column] : read.named) cells[name] += column.size();
    for (const Run& run : read.runs) {
      for (const auto& [name, column] : run.named) cells[name] += column.size();
    }
    std::vector<std::string> counts;
    counts.reserve(cells.size());
    for (const auto& [name, count] : cells) counts.push_back(name + " " + std::to_string(count));
    BOOST_TEST(join(counts, ", ") ==
               "about 3, errors 10, fix-checks 1, gate 1, job-tests 6, job-troubles 2, order 3, "
               "passing-order 18, place 1, renames 2, replayed 1, reproductions 2, stale 1");
    BOOST_TEST(read.runs.size() == 28U);
  }
}

BOOST_FIXTURE_TEST_CASE(a_runs_labels_and_a_tests_package, EveryColumn) {
  const Run& run = run_where([](const Run& one) { return one.info.id == "9001"; });
  BOOST_TEST(run.info.purpose == run_purpose::kRerun);
  BOOST_TEST(run.info.job == "go");
  BOOST_TEST(run.info.repository == "octo/shop");
  BOOST_CHECK((run.info.event == RunEvent{EventKind::merge_queue, "merge_group"}));
  BOOST_TEST(run.cells(run_column::kReplayed).front().key == "shop/cart");
  BOOST_TEST(history.tests[test("cart::adds")].package == "packages/api");
}

BOOST_FIXTURE_TEST_CASE(a_failures_error_job_and_gate, EveryColumn) {
  const TestIndex tax = test("tests.test_shop::test_tax");
  const Run& run = run_where([&](const Run& one) { return one.incident_of(tax) != nullptr; });
  const ErrorDetail error = errors_of(run, tax).at(0);
  BOOST_TEST(error.text.starts_with("AssertionError: the tax is wrong"));
  BOOST_TEST(error.path == "assert app.TAX == 20, 'the tax is wrong'");
  BOOST_TEST(error.file == "test_shop.py");
  BOOST_TEST(job_parts(run).size() == 2U);
  BOOST_TEST(jobs_with_incident_of(run, tax).at(0).job == "test");
  BOOST_TEST(run.cells(run_column::kGate).front().value == run_column::kGateRed);
}

BOOST_FIXTURE_TEST_CASE(experiments, EveryColumn) {
  const Experiments all = history::read_experiments(history);
  const Reproduction& found = all.reproductions.at(kLogin);
  BOOST_TEST((found.confirmed && found.count.failures == 8U && found.control.runs == 9U));
  BOOST_TEST(found.polluters.at(0).id == "tests.test_shop::test_total");
  BOOST_REQUIRE(all.checks.contains(kLogin));
  const FixCheck& check = all.checks.find(kLogin)->second.check;
  BOOST_TEST((check.is_proved() && check.count.runs == 20U && check.before.failures == 8U));
}

BOOST_FIXTURE_TEST_CASE(a_rename_and_what_fetch_noted, EveryColumn) {
  const Run& run =
      run_where([](const Run& one) { return !one.cells(history::kRenamesColumn).empty(); });
  const auto renamed = history::note_in(run.cells(history::kRenamesColumn).back()).value();
  BOOST_TEST(renamed.from.id == "tests.test_cart::test_pays");
  BOOST_TEST(renamed.to.id == "tests.test_cart::test_checks_out");

  BOOST_TEST(history::repository_notes(history).default_branch == "main");
  const auto place = history::stored_place(history, test(renamed.from.id)).value();
  BOOST_TEST(place.file == "tests/test_cart.py");
  BOOST_TEST(join(place.owners, " ") == "@octo/qa");
}

BOOST_AUTO_TEST_CASE(a_pull_request_and_its_list) {
  const auto hidden = quarantine::read_hidden_state(sample("release-1.1/pull-request.md")).value();
  const quarantine::List list = quarantine::parse_list(sample("release-1.1/flaky-quarantine.json"));
  // The digests must mean what they did, or a test that was turned down would come back.
  BOOST_TEST(hidden.proposed.size() == 1U);
  BOOST_TEST(hidden.proposed.at(quarantine::entry_state({}, kLogin)) ==
             quarantine::entry_state(list, kLogin));
  BOOST_CHECK(hidden.reviewers == Texts{"ada"});
  BOOST_CHECK(hidden.labels == Texts{"flaky"});
  BOOST_TEST(quarantine::format_list(list) == sample("release-1.1/flaky-quarantine.json"));
}

BOOST_AUTO_TEST_CASE(a_tracking_issue) {
  const auto hidden = quarantine::read_hidden_state(sample("release-1.1/issue.md")).value();
  BOOST_CHECK(hidden.tests == Texts{quarantine::short_digest(kLogin)});
  BOOST_CHECK(hidden.mentioned == Texts{"@octo/qa"});
  BOOST_TEST(!hidden.closed_by_us);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace flaky::format_2_samples_test
