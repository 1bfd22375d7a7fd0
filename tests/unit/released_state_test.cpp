#include <boost/test/unit_test.hpp>
#include <set>
#include <string>
#include <vector>

#include "publish/tally.hpp"
#include "quarantine/evidence.hpp"
#include "quarantine/hidden_state.hpp"
#include "render/objections.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

/// What release 1.0.0 left in comments, pull requests, issues and lists must open whole.
namespace flaky::released_state_test {
namespace {

using Texts = std::set<std::string>;

constexpr const char* kCart = "tests.test_shop::test_cart";
constexpr const char* kLogin = "tests.test_shop::test_login";

std::string sample(const std::string& name) {
  return read_file(FLAKY_TEST_DATA "/release-1.0/" + name);
}

std::string joined(const std::vector<Objection>& objections) {
  return join(render::sentences(objections), "|");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(released_state)

BOOST_AUTO_TEST_CASE(a_comments_legs) {
  const publish::Tally tally = publish::read_tally_block(sample("comment.md")).value();
  BOOST_TEST(tally.commit == "e3e1b1e719673585eeabf6b04cef059c075f8e35");
  BOOST_TEST(tally.legs.size() == 2U);
  BOOST_TEST(tally.awaited.size() == 1U);
  BOOST_TEST(tally.awaited.at("2682a04e46") == "ci / test (macos)");

  const publish::LegResult& leg = tally.legs.at("38302cc0f6");
  BOOST_TEST(leg.label == "ci / test");
  BOOST_TEST(leg.workflow == ".github/workflows/ci.yml");
  BOOST_TEST(leg.url == "https://github.example/octo/shop/actions/runs/20000000027/attempts/2");
  BOOST_TEST(leg.run == 20000000027);
  BOOST_TEST(leg.attempt == 2U);
  BOOST_TEST(leg.revision == 1U);
  BOOST_TEST(!leg.whole_run);
  BOOST_TEST(leg.digest == "816d26391af24df3");
  BOOST_TEST(leg.triage.tests_run == 8U);
  BOOST_TEST(leg.triage.retried == 1U);
  const std::string missing =
      "12 of the 20 usual tests did not run: the runner may have stopped early, or a shard died.";
  BOOST_TEST(joined(leg.triage.doubts) == missing);
  BOOST_TEST(joined(leg.triage.gate.value().objections) ==
             missing + "|1 failure is new: tests.test_shop::test_item_0.");

  const publish::LegResult& docs = tally.legs.at("e499ff2ecf");
  BOOST_TEST((docs.whole_run && docs.triage.failures.empty() && !docs.triage.gate));
}

BOOST_AUTO_TEST_CASE(a_step_finds_its_own_leg_again) {
  const publish::LegIdentity step{.workflow = ".github/workflows/ci.yml", .job = "test"};
  BOOST_TEST(step.key() == "38302cc0f6");
}

BOOST_AUTO_TEST_CASE(a_comments_failures) {
  const publish::Tally tally = publish::read_tally_block(sample("comment.md")).value();
  const std::vector<JudgedFailure>& failures = tally.legs.at("38302cc0f6").triage.failures;
  BOOST_REQUIRE(failures.size() == 2U);
  const JudgedFailure& edited = failures[0];
  BOOST_CHECK(edited.blame() == Blame::new_failure &&
              edited.verdict.ground == BlameGround::test_edited);
  BOOST_TEST((edited.history.edited && !edited.history.persistent && !edited.notes.quarantined));
  BOOST_TEST(edited.verdict.count == 1U);
  BOOST_TEST(edited.notes.line == 9U);

  const JudgedFailure& flake = failures[1];
  BOOST_TEST(flake.test == kLogin);
  BOOST_CHECK(flake.blame() == Blame::flaky && flake.verdict.ground == BlameGround::known_flake);
  BOOST_TEST(flake.signature == "TimeoutError: no answer after # s");
  BOOST_TEST(flake.message == "TimeoutError: no answer after 5 s");
  BOOST_TEST(flake.history.rate.failures == 3U);
  BOOST_TEST(flake.history.rate.executions == 10U);
  BOOST_CHECK_CLOSE(flake.history.rate.low, 0.10778929, 1e-4);
  BOOST_CHECK_CLOSE(flake.history.rate.high, 0.60322678, 1e-4);
  BOOST_TEST((!flake.history.edited && flake.notes.quarantined));
  BOOST_TEST(flake.notes.file == "tests/test_shop.py");
  BOOST_TEST(flake.notes.cause == "timing");
  BOOST_REQUIRE(flake.verdict.runs.size() == 3U);
  BOOST_TEST(flake.verdict.runs[0].id == "20000000016");
  BOOST_TEST(flake.verdict.runs[0].attempt == 1U);
  BOOST_TEST(flake.verdict.runs[0].url ==
             "https://github.example/octo/shop/actions/runs/20000000016");
}

BOOST_AUTO_TEST_CASE(a_comment_with_a_flake_that_keeps_failing_in_one_variant) {
  const publish::Tally tally = publish::read_tally_block(sample("persistent-comment.md")).value();
  const JudgedFailure& failure = tally.legs.begin()->second.triage.failures.at(0);
  BOOST_TEST(failure.variant == "linux");
  BOOST_TEST(failure.history.persistent);
  BOOST_CHECK(failure.verdict.ground == BlameGround::beyond_known_rate);
}

BOOST_AUTO_TEST_CASE(a_comment_that_was_cut_to_fit) {
  const publish::Tally tally = publish::read_tally_block(sample("shortened-comment.md")).value();
  const publish::LegResult& leg = tally.legs.at("38302cc0f6");
  BOOST_TEST(leg.triage.failures.size() == 100U);
  BOOST_TEST(leg.unlisted == 300U);
  BOOST_TEST(leg.unlisted_new == 300U);
}

BOOST_AUTO_TEST_CASE(a_pull_request) {
  const auto hidden = quarantine::read_hidden_state(sample("pull-request.md")).value();
  // The digests must mean what they did, or a test that was turned down would come back.
  quarantine::List proposed;
  proposed.tests[kCart] = {
      .id = kCart, .date = parse_timestamp("2026-03-05"), .state = quarantine::State::marked};
  BOOST_TEST(hidden.proposed.size() == 1U);
  BOOST_TEST(hidden.proposed.at(quarantine::entry_state({}, kCart)) ==
             quarantine::entry_state(proposed, kCart));
  BOOST_TEST(hidden.taken_out.size() == 1U);
  BOOST_TEST(format_timestamp(hidden.taken_out.at(quarantine::entry_state({}, kLogin))) ==
             "2026-03-05T00:00:00Z");
  BOOST_CHECK(hidden.mentioned == Texts{"@octo/qa"});
  BOOST_CHECK(hidden.reviewers == Texts{"ada"});
  BOOST_CHECK((hidden.labels == Texts{"ci", "flaky"}));
  BOOST_TEST((hidden.tests.empty() && !hidden.closed_by_us));
}

BOOST_AUTO_TEST_CASE(a_tracking_issue) {
  const auto hidden = quarantine::read_hidden_state(sample("closed-issue.md")).value();
  BOOST_CHECK(hidden.tests == Texts{quarantine::short_digest(kCart)});
  BOOST_CHECK((hidden.mentioned == Texts{"@ada", "@octo/qa"}));
  BOOST_TEST(hidden.closed_by_us);
}

BOOST_AUTO_TEST_CASE(a_quarantine_list) {
  const quarantine::List list = quarantine::parse_list(sample("flaky-quarantine.json"));
  BOOST_TEST(list.tests.size() == 2U);
  const quarantine::Entry& cart = list.tests.at(kCart);
  BOOST_TEST(join(cart.variants, "|") == "linux");
  BOOST_TEST(join(cart.signatures, "|") == "TimeoutError: the cart did not answer");
  BOOST_TEST(format_timestamp(cart.date.value()) == "2026-03-05T00:00:00Z");
  BOOST_TEST(cart.owner == "@ada @octo/qa");
  BOOST_TEST(cart.file == "tests/test_shop.py");
  BOOST_TEST(cart.failures == 4U);
  BOOST_TEST(cart.runs == 12U);
  BOOST_CHECK(cart.state == quarantine::State::marked);
  BOOST_TEST(format_timestamp(cart.state_date.value()) == "2026-04-19T12:00:00Z");
  BOOST_TEST(cart.failed_trials == 1U);
  BOOST_TEST(cart.other_keys.empty());

  const source::Marker marker = quarantine::marker_of(cart).value();
  BOOST_CHECK(marker.runner == Runner::pytest);
  BOOST_TEST(marker.file == "tests/test_shop.py");
  BOOST_TEST(join(marker.target, "|") == "test_cart");
  BOOST_TEST(marker.text == "@pytest.mark.flaky(reruns=2)");
  BOOST_TEST(marker.support == "\nimport pytest\n");
  BOOST_TEST(json_text(cart.marker, "source") == "0e734367da");

  BOOST_TEST(list.tests.at("tests.test_shop::test_mail").relapses == 1U);
  BOOST_TEST(list.released.size() == 1U);
  BOOST_TEST(format_timestamp(list.released.at(kLogin).date) == "2026-04-19T12:00:00Z");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace flaky::released_state_test
