#include "golden.hpp"

#include <boost/test/unit_test.hpp>
#include <string>
#include <vector>

#include "fake_clock.hpp"
#include "judge/digest.hpp"
#include "judge/gate.hpp"
#include "publish/comment_sync.hpp"
#include "publish/tally.hpp"
#include "render/console.hpp"
#include "render/digest.hpp"
#include "render/quarantine/texts.hpp"
#include "render/report.hpp"
#include "shop.hpp"

namespace flaky::golden_test {
namespace {

using testing::check_golden;
using testing::Shop;

constexpr Timestamp kDate{Days{20'000}};

JudgedFailure failure(const std::string& name, BlameGround ground) {
  JudgedFailure failed{{.test = Shop::id(name),
                        .signature = "AssertionError: # != #",
                        .message = "AssertionError: 3 != 4"},
                       {ground}};
  failed.notes = {
      .file = Shop::kSource, .line = 12, .command = "pytest tests/test_shop.py::test_" + name};
  if (failed.blame() != Blame::new_failure)
    failed.verdict = {ground, 3, {{.id = "11", .url = "https://forge.example/runs/11"}}};
  if (failed.blame() == Blame::flaky) {
    failed.signature = failed.message = "Timeout";
    failed.history.rate = {4, 12, 0.14, 0.61};
    failed.notes.cause = "timing";
    failed.notes.cause_basis = CauseBasis::message;
    failed.notes.command = "flaky-detector reproduce " + failed.test + " -- pytest";
  }
  return failed;
}

JudgedFailure new_failure() { return failure("total", BlameGround::no_known_flake); }
JudgedFailure known_flake() { return failure("cart", BlameGround::known_flake); }

Triage gated(std::vector<JudgedFailure> failures) {
  Triage triage = judge::triage_of(
      {.variants = {{.tests_run = 5}}, .failures = std::move(failures), .proposed = true},
      {.fail_on = judge::FailOn::new_failures});
  triage.tests_run = 5;
  return triage;
}

Triage every_blame() {
  JudgedFailure mass = failure("mail", BlameGround::shared_error);
  mass.verdict.runs.clear();
  mass.message = "ConnectionError: the database refused the connection";
  std::vector failures{new_failure(), known_flake(),
                       failure("login", BlameGround::failing_on_base)};
  for (const char* name : {"mail", "news", "refund"})
    failures.emplace_back(mass).test = Shop::id(name);
  return gated(failures);
}

Triage excused() { return gated({known_flake()}); }

/// As `run` finds them.
Triage run_again() {
  JudgedFailure bug = failure("total", BlameGround::keeps_failing);
  bug.attempts.log.assign(11, {AttemptScope::alone, false});
  bug.attempts.log.front().scope = AttemptScope::first;
  JudgedFailure flake = known_flake();
  flake.attempts.log = {{AttemptScope::first, false}, {AttemptScope::neighbours, true}};
  return gated({bug, flake});
}

Triage incomplete() {
  const objection::MissingTests missing{.missing = 3, .usual = 5};
  return {.tests_run = 2, .doubts = {missing}, .gate = GateResult{{missing}}};
}

struct Examples : Shop {
  Examples() { run({{"cart", "PFP"}}); }

  /// Returns what people see of the comment once this leg has reported.
  std::string comment(const Triage& triage, const std::string& leg = "ci / test",
                      const std::string& commit = "0123456789abcdef") {
    publish::CommentJob job{.own = {.commit = commit}, .notices = notices, .always = true};
    job.own.legs[leg] = {.label = leg,
                         .url = "https://forge.example/runs/13",
                         .run = 13,
                         .digest = publish::digest_of(triage),
                         .triage = triage};
    Findings found = findings();
    found.risky_tests = risky_tests;
    comments.head = commit;
    FakeClock clock;
    publish::sync_comment(comments, clock, job, found);
    return std::string{publish::visible_part(comments.all.at(0).body)} + "\n";
  }

  testing::FakeComments comments;
  std::vector<std::string> notices;
  std::vector<RiskyTest> risky_tests;
};

std::string titled(const publish::Post& post) { return "# " + post.title + "\n\n" + post.body; }

}  // namespace

BOOST_FIXTURE_TEST_SUITE(golden, Examples)

BOOST_AUTO_TEST_CASE(comments_of_one_job) {
  check_golden("comment/every_blame.md", comment(every_blame()));
  check_golden("comment/excused.md", comment(excused()));
  check_golden("comment/passed.md", comment({.tests_run = 5}));
  check_golden("comment/run_again.md", comment(run_again()));
  check_golden(
      "comment/added_flake.md",
      comment({.tests_run = 6,
               .retried = 1,
               .late_passes = {{id("refund"),
                                "Timeout",
                                true,
                                {1, 1},
                                "flaky-detector reproduce " + id("refund") + " -- pytest"}}}));
  check_golden("comment/no_history.md",
               comment(gated({failure("total", BlameGround::too_little_history)})));
  notices = {"The history is partial, so some flakes may look new."};
  check_golden("comment/incomplete.md", comment(incomplete()));
}

BOOST_AUTO_TEST_CASE(comment_on_a_risky_test) {
  risky_tests = {{id("refund"),
                  kSource,
                  24,
                  {.cause = "timing",
                   .evidence = {{"source", "It waits for a fixed time.", kSource, 26}},
                   .advice = "Wait for the condition."}}};
  check_golden("comment/risky_test.md", comment({.tests_run = 6}));
}

BOOST_AUTO_TEST_CASE(comment_of_a_matrix) {
  comment(excused(), "ci / test (macos)", "fedcba9876543210");
  comment(excused(), "ci / test (linux)");
  check_golden("comment/matrix.md", comment(incomplete(), "ci / test (windows)"));
}

BOOST_AUTO_TEST_CASE(summaries) {
  Shop healthy;
  healthy.run({});
  check_golden("summary/healthy.md", render::summary(healthy.findings()));

  run({{"cart", "PFP"}, {"mail", "PPRP"}, {"login", "E"}});
  Findings found = findings();
  check_golden("summary/history.md", render::summary(found));

  found.current = every_blame();
  found.warnings = {{"junit.xml", "cut short at line 7"}};
  found.notices = {"The quarantine needs no change."};
  found.links = {{"HTML report", "https://forge.example/report"}};
  check_golden("summary/current_run.md", render::summary(found));
}

BOOST_AUTO_TEST_CASE(digest) {
  run({{"cart", "P"}, {"mail", std::string(30, 'P')}});
  run({{"cart", "PFP"}, {"mail", "PRR"}});
  Findings found = findings();
  found.repository = "octo/shop";
  const Timestamp end = found.judgement.window_end;
  found.quarantined = {{id("search"), {"@ada"}, end - Days{90}}};
  const Digest changes = judge::digest_since(found, end - std::chrono::hours{12}, {}, Days{90});
  check_golden("summary/digest.md", render::markdown_digest(changes));
}

BOOST_AUTO_TEST_CASE(console) {
  check_golden("console/every_blame.txt", render::console_triage(every_blame(), {}));
  check_golden("console/excused.txt", render::console_triage(excused(), {}));
  check_golden("console/incomplete.txt", render::console_triage(incomplete(), {}));
}

BOOST_AUTO_TEST_CASE(one_test_enters_the_quarantine_and_stops_flaking) {
  settings.issues = true;
  keep_proposal();
  check_golden("pull_request/one_test.md", titled(proposals.all.at(0)));
  check_golden("issue/one_test.md", titled(issues.all.at(0)));
  run({{"cart", std::string(400, 'P')}});
  keep_proposal();
  check_golden("pull_request/closed.md", titled(proposals.all.at(0)));
  check_golden("issue/closed.md", titled(issues.all.at(0)));
}

BOOST_AUTO_TEST_CASE(a_group_enters_the_quarantine) {
  settings.issues = true;
  run({{"cart", "PFP"}, {"mail", "PPFP"}, {"search", "FPPP"}, {"login", "E"}});
  keep_proposal();
  check_golden("pull_request/group.md", titled(proposals.all.at(0)));
  check_golden("issue/group.md", titled(issues.all.at(0)));
}

BOOST_AUTO_TEST_CASE(pull_request_with_changes_by_hand) {
  keep_proposal();
  repository.push(quarantine::kQuarantineBranch, "app.py", "theirs\n");
  keep_proposal();
  check_golden("pull_request/changes_by_hand.md", titled(proposals.all.at(0)));
  repository.push("main", "app.py", "the base's\n");
  keep_proposal();
  check_golden("pull_request/conflict.md", titled(proposals.all.at(0)));
}

BOOST_AUTO_TEST_CASE(pull_request_with_every_later_step) {
  using namespace quarantine;
  const Findings found = findings();
  const auto planned = [](ReportedTest test, const TestStep& step) {
    static_cast<TestStep&>(test) = step;
    return test;
  };
  const Report report{
      .history = &found.history,
      .tests = {planned({.id = "released"}, {.move = Move::release, .streak = Streak{30, 4, 12}}),
                planned({.id = "on_trial"}, {.move = Move::unmark, .source_changed = true}),
                planned({.id = "marked_again", .marker = "@flaky"},
                        {.move = Move::restore_marker, .flakes = {1, 4}}),
                planned({.id = "deleted"}, {.move = Move::drop, .reason = "its file is gone"}),
                planned({.id = "widened", .variants = {"linux", "macos"}}, {.move = Move::widen}),
                planned({.id = "unmarked_by_hand", .state_date = kDate}, {.move = Move::record}),
                planned({.id = "watched"}, {.streak = Streak{7, 4, 12}}),
                planned({.id = "marked"}, {.trial_due = kDate})},
      .alerts = {{AlertKind::broken, "watched"},
                 {.kind = AlertKind::new_error, .id = "widened", .error = {"KeyError", {7}}},
                 {AlertKind::stuck_marker, "marked"},
                 {AlertKind::old, "marked", kDate}},
      .left_out = {{LeftOut::Why::turned_down, "refused", kDate}, {LeftOut::Why::over_cap, "next"}},
      .notes = {"The retry plugin seems to be missing."},
      .edits_files = true};
  check_golden("pull_request/later_steps.md",
               render::pull_request_body(report, {.history_complete = false}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace flaky::golden_test
