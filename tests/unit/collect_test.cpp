#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <random>

#include "collect/backlog.hpp"
#include "collect/collector.hpp"
#include "collect/names.hpp"
#include "collect/uploads.hpp"
#include "fake_clock.hpp"
#include "fake_forge.hpp"
#include "fake_run_store.hpp"
#include "github/event.hpp"
#include "history/stored.hpp"
#include "reports/inputs.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

BOOST_AUTO_TEST_SUITE(collecting)

using namespace flaky;
using namespace flaky::collect;
using namespace std::chrono_literals;

namespace {

constexpr std::string_view kPassing =
    R"(<testsuite><testcase classname="cart" name="adds"/></testsuite>)";
constexpr std::string_view kFailing =
    R"(<testsuite><testcase classname="cart" name="adds"><failure message="Timeout"/></testcase></testsuite>)";

History results_of(const RunInfo& info, std::string_view report) {
  return reports::read_artifact(report, "junit.xml", info, "", {}).history;
}

/// Each run's id, with its attempt after the first and a `!` where a test failed.
std::string runs_in(const History& history) {
  std::vector<std::string> runs;
  runs.reserve(history.runs.size());
  for (const Run& run : history.runs) {
    runs.push_back(run.info.id +
                   (run.info.attempt > 1 ? fmt::format(".{}", run.info.attempt) : "") +
                   (run.incidents.empty() ? "" : "!"));
  }
  return join(runs, " ");
}

struct StepResult : Collected {
  std::uint64_t requests = 0;
  /// Each `run` or `history`.
  std::string uploads;
};

struct Ci {
  testing::FakeRunStore store;
  testing::FakeRepository repository;
  FakeClock clock;
  Settings settings{.artifact_patterns = {"*junit*"},
                    .request_budget = 400,
                    .window = Days{30},
                    .keep = Days{90}};

  void runs_without_a_step(int count) {
    for (int run = 0; run < count; ++run) {
      store.start_run("push", "main");
      store.add_artifact("junit", kPassing);
    }
  }

  [[nodiscard]] Subject newest_run() const {
    const RunRecord& run = store.runs.back();
    const github::Event event{.name = run.event.name,
                              .subject = {.id = std::to_string(run.id),
                                          .attempt = run.attempt,
                                          .workflow = run.workflow,
                                          .commit = run.head_commit,
                                          .branch = run.branch,
                                          .pull_request = run.pull_request,
                                          .event = run.event,
                                          .started_at = store.now,
                                          .time_source = TimeSource::metadata},
                              .fork = run.fork == true,
                              .trusted = store.trust_in(run) == Trust::whole_history};
    return event.subject_to_collect();
  }

  /// A step of the newest run, with this report in its workspace or, if it is empty, none.
  StepResult step(std::string_view report = kPassing) {
    const std::uint64_t sent = store.usage.sent;
    const std::size_t stored = store.artifacts.size();
    store.downloads.clear();
    const Subject subject = newest_run();
    Collector collector{store, repository, clock, subject, settings, store.now};
    StepResult result{
        collector.collect(report.empty() ? History{} : results_of(subject.run, report))};
    const ScratchFolder folder{{}};
    BOOST_TEST(collector.store(folder.path() / "history.fdh").warnings.empty());

    std::vector<std::string> uploads;
    for (const Artifact& upload : std::span{store.artifacts}.subspan(stored)) {
      uploads.emplace_back(upload.name == kHistoryName ? "history" : "run");
    }
    result.uploads = join(uploads, " ");
    result.requests = store.usage.sent - sent;
    return result;
  }

  StepResult push(std::string_view report = kPassing) {
    store.start_run("push", "main");
    return step(report);
  }
  StepResult pull_request(std::string_view report = kPassing) {
    store.start_run("pull_request", "change");
    return step(report);
  }

  /// Uploads, as the whole history, one that holds only a failing run with this id.
  void upload_history_claiming(const std::string& id) {
    const RunInfo claim{.id = id,
                        .workflow = "ci.yml",
                        .branch = "main",
                        .started_at = store.now,
                        .time_source = TimeSource::metadata};
    store.add_artifact(kHistoryName, history::encode(results_of(claim, kFailing)));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(the_first_step_says_that_there_is_no_history, Ci) {
  const StepResult first = push();
  BOOST_TEST(runs_in(first.past) == "");
  BOOST_TEST(runs_in(first.current) == "1");
  BOOST_TEST(first.history_read);
  BOOST_TEST(contains(first.notices.at(0), "no history yet"));
  BOOST_TEST(first.uploads == "run history");
}

BOOST_FIXTURE_TEST_CASE(a_cold_start_reads_the_reports_of_earlier_runs, Ci) {
  runs_without_a_step(3);
  store.add_artifact("coverage", "not a report");
  const StepResult cold = push();
  BOOST_TEST(runs_in(cold.past) == "1 2 3");
  BOOST_TEST(!cold.partial);
  BOOST_TEST(cold.warnings.empty());
  BOOST_TEST(cold.requests == 2U + 3U);  // The two lists, and each report.
}

BOOST_FIXTURE_TEST_CASE(the_gate_is_stored_with_a_run_whose_variant_was_matched_to_another, Ci) {
  store.start_run("push", "main");
  store.add_artifact("junit-unit", kPassing);
  store.start_run("push", "main");
  const Subject subject = newest_run();
  Collector collector{store, repository, clock, subject, settings, store.now};
  const Collected collected = collector.collect(results_of(subject.run, kPassing));
  BOOST_TEST(collected.current.runs.at(0).info.variant == "unit");

  collector.add_to_every_variant({{run_column::kGate, {{.value = run_column::kGateGreen}}}});
  const ScratchFolder folder{{}};
  const fs::path file = folder.path() / "history.fdh";
  collector.store(file);
  const History stored = history::decode(read_file(file), "It", {});
  BOOST_TEST(runs_in(stored) == "1 2");
  BOOST_TEST(stored.runs.back().cells(run_column::kGate).size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(a_warm_step_downloads_only_the_history, Ci) {
  runs_without_a_step(150);
  push();
  const std::vector newest_copy{store.artifacts.back().id};
  const StepResult warm = pull_request();
  BOOST_TEST(warm.past.runs.size() == 151U);
  BOOST_TEST(store.downloads == newest_copy);
  BOOST_TEST(warm.requests == 3U);
  BOOST_TEST(warm.uploads == "run");
}

BOOST_FIXTURE_TEST_CASE(the_default_branch_adds_the_runs_since_the_last_copy, Ci) {
  push();
  pull_request(kFailing);
  const StepResult next = push();
  BOOST_TEST(runs_in(next.past) == "1 2!");
  BOOST_TEST(next.past.runs.back().info.branch == "change");
}

BOOST_FIXTURE_TEST_CASE(a_dry_run_reads_and_stores_nothing_remote, Ci) {
  runs_without_a_step(1);
  store.read_only = true;
  settings.history_branch = "history";
  const StepResult dry = push();
  BOOST_TEST(runs_in(dry.past) == "1");
  BOOST_TEST(dry.uploads == "");
  BOOST_TEST(repository.writes == 0);
}

BOOST_AUTO_TEST_CASE(each_kind_of_run_is_trusted_only_so_far) {
  struct Case {
    std::string event;
    std::string branch;
    bool fork;
    /// The run uploads its report, and a history that claims a run 77.
    std::string trusted;
  };
  for (const Case& one : std::vector<Case>{{"push", "main", false, "1 77!"},
                                           {"schedule", "main", false, "1 77!"},
                                           {"workflow_dispatch", "main", false, "1 77!"},
                                           {"push", "topic", false, "1"},
                                           {"pull_request", "main", false, "1"},
                                           {"pull_request_target", "topic", false, "1"},
                                           {"pull_request_target", "main", false, ""},
                                           {"pull_request", "main", true, ""},
                                           {"push", "main", true, ""},
                                           {"workflow_run", "main", false, ""},
                                           {"issue_comment", "main", false, ""}}) {
    BOOST_TEST_CONTEXT(one.event << " on " << one.branch << (one.fork ? " of a fork" : "")) {
      Ci ci;
      ci.store.start_run(one.event, one.branch, one.fork);
      ci.store.add_artifact("junit", kPassing);
      ci.upload_history_claiming("77");
      BOOST_TEST(runs_in(ci.push().past) == one.trusted);
    }
  }
}

BOOST_FIXTURE_TEST_CASE(a_run_cannot_claim_another_branch_for_its_results, Ci) {
  store.start_run("push", "topic");
  upload_history_claiming("1");
  const History past = push().past;
  BOOST_REQUIRE(runs_in(past) == "1!");
  BOOST_TEST(past.runs[0].info.branch == "topic");
}

BOOST_FIXTURE_TEST_CASE(a_forks_step_and_a_relays_judge_but_store_nothing, Ci) {
  push();
  settings.history_branch = "history";
  for (const bool fork : {true, false}) {
    const auto id = store.start_run(fork ? "pull_request" : "workflow_run", "main", fork).id;
    const StepResult judged = step(kFailing);
    BOOST_TEST(runs_in(judged.current) == fmt::format("{}!", id));
    BOOST_TEST(runs_in(judged.past) == "1");
    BOOST_TEST(judged.uploads == "");
  }
  BOOST_TEST(repository.writes == 0);
}

BOOST_FIXTURE_TEST_CASE(a_single_file_comes_from_the_newest_trusted_run, Ci) {
  BOOST_TEST(!download_trusted_file(store, "answers", kMegabyte));
  for (const std::string event : {"push", "schedule", "workflow_run"}) {
    store.start_run(event, "main");
    upload_file(store, "answers", "answers.json", "from " + event, Days{1});
  }
  BOOST_TEST(download_trusted_file(store, "answers", kMegabyte).value_or("") == "from schedule");
}

BOOST_FIXTURE_TEST_CASE(a_damaged_copy_is_rebuilt_from_the_one_before, Ci) {
  push();
  push(kFailing);
  store.contents.rbegin()->second.resize(60);
  const StepResult next = push();
  BOOST_TEST(runs_in(next.past) == "1 2!");
  BOOST_TEST(contains(next.warnings.at(0).message, "damaged"));
  BOOST_TEST(next.history_read);
  BOOST_TEST(next.uploads == "run history");
}

BOOST_FIXTURE_TEST_CASE(a_later_releases_copy_is_never_superseded, Ci) {
  store.start_run("push", "main");
  upload_history_claiming("77");
  store.contents.at(1).at(8) = 17;  // The format's number.
  const StepResult next = push();
  BOOST_TEST(!next.history_read);
  BOOST_TEST(next.warnings.size() == 1U);
  BOOST_TEST(next.uploads == "run");
}

BOOST_FIXTURE_TEST_CASE(a_copy_that_cannot_be_had_is_not_hidden_by_a_poorer_one, Ci) {
  push();
  store.unreachable = {store.artifacts.back().id};
  const StepResult next = push();
  BOOST_TEST(!next.history_read);
  BOOST_TEST(next.uploads == "run");
}

BOOST_FIXTURE_TEST_CASE(what_the_budget_leaves_out_the_next_steps_read, Ci) {
  runs_without_a_step(12);
  settings.request_budget = 10;
  const StepResult first = push();
  BOOST_TEST(first.requests == 10U);
  BOOST_TEST(runs_in(first.past) == "5 6 7 8 9 10 11 12");
  BOOST_TEST(first.partial);
  const StepResult second = push();
  BOOST_TEST(second.past.runs.size() == 13U);
  BOOST_TEST(!second.partial);
}

BOOST_FIXTURE_TEST_CASE(half_of_the_quota_is_left_to_other_jobs, Ci) {
  runs_without_a_step(30);
  store.usage.remaining = 21;
  BOOST_TEST(push().partial);
  BOOST_TEST(store.usage.remaining.value_or(0) == 10);
}

BOOST_FIXTURE_TEST_CASE(downloads_keep_to_the_rate_where_there_is_a_limit, Ci) {
  store.usage.per_minute = 10;
  const auto time_for = [&](int downloads) {
    RequestBudget budget{store, clock, 100, kMegabyte};
    for (int sent = 0; sent < downloads; ++sent) {
      budget.pace();
      store.count_request();
    }
    return clock.elapsed();
  };
  BOOST_TEST((time_for(25) == 0s));
  store.usage.remaining = 1000;
  BOOST_TEST((time_for(10) == 0s));
  BOOST_TEST((time_for(25) == 2min));
}

BOOST_FIXTURE_TEST_CASE(a_rerun_has_its_first_attempt_as_its_past, Ci) {
  push();
  pull_request(kFailing);
  store.rerun();
  const StepResult again = step();
  BOOST_TEST(runs_in(again.past) == "1 2!");
  BOOST_TEST(runs_in(again.current) == "2.2");
  BOOST_TEST(again.notices.empty());
}

BOOST_FIXTURE_TEST_CASE(reports_of_one_name_are_told_apart_by_their_attempts_times, Ci) {
  store.start_run("push", "main");
  store.rerun();
  store.add_artifact("junit", kFailing);
  store.rerun();
  store.add_artifact("junit", kPassing);
  const StepResult next = push();
  BOOST_TEST(runs_in(next.past) == "1.2! 1.3");
  BOOST_TEST(next.past.runs.at(0).info.url == "runs/1/2");
  BOOST_TEST(contains(next.notices.at(0), "the first attempt of run 1 left no results"));
}

BOOST_FIXTURE_TEST_CASE(with_no_report_on_disk_each_jobs_latest_attempt_counts, Ci) {
  store.start_run("pull_request", "change");
  store.add_artifact("junit-linux", kFailing);
  const std::int64_t windows = store.add_artifact("junit-windows", kPassing);
  store.rerun();
  store.add_artifact("junit-linux", kPassing);
  const StepResult summary = step("");
  BOOST_TEST(runs_in(summary.current) == "1 1.2");
  BOOST_TEST(runs_in(summary.past) == "1!");
  BOOST_TEST(!summary.current_incomplete);

  store.unreachable = {windows};
  BOOST_TEST(step("").current_incomplete);
}

BOOST_FIXTURE_TEST_CASE(the_history_branch_outlives_every_artifact, Ci) {
  settings.history_branch = "history";
  push();
  pull_request(kFailing);
  for (Artifact& artifact : store.artifacts) artifact.expired = true;
  BOOST_TEST(runs_in(pull_request().past) == "1 2!");
}

BOOST_FIXTURE_TEST_CASE(a_run_speaks_for_its_own_named_columns_alone, Ci) {
  const auto upload_claims = [&](std::string_view name, const std::string& alias) {
    RunInfo claim = newest_run().run;
    claim.purpose = run_purpose::kRerun;
    claim.job = "test";
    History history = results_of(claim, kPassing);
    history.runs.at(0).named["seed"] = {{.value = "7"}};
    history.named["aliases"] = {{.key = alias}};
    store.add_artifact(name, history::encode(history));
  };
  store.start_run("push", "main");
  upload_claims(kHistoryName, "believed");
  store.start_run("pull_request", "change");
  store.now += 1min;
  upload_claims(run_artifact_name(results_of(newest_run().run, kPassing), Leg{}, ""), "forged");

  const History past = push().past;
  BOOST_REQUIRE_EQUAL(past.runs.size(), 2U);
  BOOST_TEST(past.runs.back().info.purpose == run_purpose::kRerun);
  BOOST_TEST(past.runs.back().info.job == "test");
  BOOST_TEST(past.runs.back().named.at("seed").at(0).value == "7");
  BOOST_REQUIRE_EQUAL(past.named.at("aliases").size(), 1U);
  BOOST_TEST(past.named.at("aliases").at(0).key == "believed");
}

BOOST_AUTO_TEST_SUITE_END()
