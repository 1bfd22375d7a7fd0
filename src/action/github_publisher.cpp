#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <future>
#include <memory>

#include "action/step.hpp"
#include "collect/uploads.hpp"
#include "github/event.hpp"
#include "github/session.hpp"
#include "mining/issue_links.hpp"
#include "pipeline/local_history.hpp"
#include "pipeline/pipeline.hpp"
#include "publish/comment_sync.hpp"
#include "publish/posts.hpp"
#include "publish/quarantine/job.hpp"
#include "publish/tally.hpp"
#include "render/comment.hpp"
#include "render/console.hpp"
#include "render/headline.hpp"
#include "render/json.hpp"
#include "render/objections.hpp"
#include "render/report.hpp"
#include "settings/option_keys.hpp"
#include "support/error.hpp"
#include "support/filesystem.hpp"
#include "support/log.hpp"
#include "support/or_warn.hpp"
#include "support/text.hpp"

namespace flaky::action {
namespace {

constexpr Days kPageLife{7};
/// The runner shows ten annotations of each level for a step.
constexpr std::size_t kMostWarningsShown = 10;

publish::LegIdentity identity_of(const Step& step) {
  const std::string matrix = step.inputs[opt::kMatrix];
  return {.workflow = step.event.subject.workflow,
          .job = step.event.job,
          .step = step.context.environment.get("GITHUB_ACTION"),
          .variant = step.leg.variant,
          .shard = step.leg.shard,
          .matrix = matrix == "null" ? "" : matrix,
          .relayed = step.event.relayed(),
          .job_id = step.job_id()};
}

publish::CommentJob comment_job(const Step& step, const pipeline::Result& result) {
  const RunInfo& subject = step.event.subject;
  const Triage& triage = *result.findings.current;
  publish::LegIdentity leg = identity_of(step);
  leg.caller = step.caller;
  publish::Tally own{.commit = subject.head_commit};
  own.legs[leg.key()] = {.label = leg.label(),
                         .workflow = subject.workflow,
                         .job_id = leg.job_id,
                         .caller = leg.caller,
                         .url = step.event.run_url(step.event.run_id, step.event.run_attempt),
                         .run = parse_integer(subject.id).value_or(0),
                         .attempt = subject.attempt,
                         .whole_run = !step.reports_on_disk,
                         .digest = publish::digest_of(triage),
                         .triage = triage};
  const auto read = !result.history_read     ? render::HistoryRead::not_at_all
                    : result.history_partial ? render::HistoryRead::partly
                                             : render::HistoryRead::whole;
  return {.own = std::move(own),
          .notices = render::history_caveats(result.findings.history, read, *subject.pull_request,
                                             step.event.default_branch),
          .always = step.inputs[opt::kComment] == When::always,
          .in_a_matrix = !leg.variant.empty() || !leg.shard.empty()};
}

void explain_refusal(const publish::CommentRefused& refusal, const github::Event& event,
                     Findings& findings) {
  if (event.has_read_only_token()) {
    findings.notices.emplace_back(
        "A fork's pull request has a read-only token, so the results are in the job summary and "
        "not in a comment. To comment on forks, add flaky-detector's workflow_run recipe, "
        "examples/workflows/forks.yml.");
  } else {
    findings.warnings.push_back(
        {.message = fmt::format("The token may not comment ({}). Add `pull-requests: write` under "
                                "`permissions:`, or set `comment: never`.",
                                refusal.reason)});
  }
}

/// Returns the pull request's address; empty where none is open.
std::string keep_quarantine(const Step& step, pipeline::Result& result, json::object& more_json) {
  if (!result.history_read) throw Error{"The history could not be read."};
  if (step.inputs.settings.incomplete) throw Error{"The settings are invalid or were not read."};
  Findings& findings = result.findings;
  const publish::QuarantineResult kept =
      github::keep_quarantine(step.session,
                              {.findings = findings,
                               .policy = step.policy,
                               .settings = step.quarantining,
                               .history_complete = !result.history_partial,
                               .now = step.context.now},
                              step.event.default_branch);
  log::info(publish::quarantine_text(kept));
  more_json["quarantine"] = publish::quarantine_json(kept);
  findings.warnings.insert(findings.warnings.end(), kept.warnings.begin(), kept.warnings.end());
  findings.notices.push_back(kept.summary);
  findings.notices.insert(findings.notices.end(), kept.notices.begin(), kept.notices.end());
  if (!kept.url.empty()) findings.links.push_back({"Quarantine pull request", kept.url});
  return kept.url;
}

void log_findings(const Findings& findings, std::size_t flaky_tests) {
  if (findings.current) log::info(render::headline(*findings.current));
  if (findings.current && findings.current->gate && findings.current->gate->passed() &&
      !render::was_run_again(*findings.current)) {
    log::info(render::kNotRerun);
  }
  log::info(fmt::format("{} in {}.", count_of(flaky_tests, "flaky test"),
                        count_of(findings.history.runs.size(), "run")));
  for (const std::string& notice : findings.notices) log::notice(notice);
  pipeline::log_warnings(findings.warnings, kMostWarningsShown);
}

/// Opens, updates or closes the quarantine pull request, if that is this step's job. Returns false
/// if that failed and the step has no reports to judge.
bool publish_quarantine(Step& step, pipeline::Result& result, json::object& more_json) {
  std::vector<Warning>& warnings = result.findings.warnings;
  std::string url;
  if (step.keeps_quarantine() && step.is_another_legs_turn)
    log::info("Another leg of this job keeps the quarantine pull request.");
  const bool done = !step.keeps_quarantine() || step.is_another_legs_turn ||
                    or_warn(warnings, "The quarantine pull request could not be updated.",
                            [&] { url = keep_quarantine(step, result, more_json); });
  step.files.set_output("pull-request-url", url);
  if (done || result.has_reports) return true;
  log::error(warnings.back().message);
  return false;
}

void publish_page(const Step& step, Findings& findings) {
  const std::string page = render::html(findings);
  step.files.publish("html-report", "report.html", page);
  step.files.publish("badge", "badge.svg", render::badge(findings, "badge.svg"));
  if (!step.inputs[opt::kUploadReport] || step.event.fork || findings.judgement.verdicts.empty()) {
    return;
  }
  const std::string name =
      fmt::format("flaky-detector-report-{}-{}", identity_of(step).key(), step.event.run_attempt);
  or_warn(findings.warnings, "The HTML report was not uploaded.", [&] {
    auto store = step.run_store();
    if (const auto id = collect::upload_file(store, name, "report.html", page, kPageLife))
      findings.links.push_back({"HTML report", step.event.artifact_url(*id)});
  });
}

void publish_comment(const Step& step, pipeline::Result& result) {
  const github::Event& event = step.event;
  Findings& findings = result.findings;
  if (step.inputs[opt::kComment] == When::never || !findings.current) return;
  if (!event.subject.pull_request) {
    if (!event.subject.head_commit.empty()) {
      log::info("No open pull request is at this run's commit, so there is no comment.");
    }
    return;
  }
  or_warn(findings.warnings, "The comment is not up to date.", [&] {
    try {
      log::info(github::keep_comment(step.session, *event.subject.pull_request,
                                     comment_job(step, result), findings));
    } catch (const publish::CommentRefused& refusal) {
      explain_refusal(refusal, event, findings);
    }
  });
}

void publish_to_runner(const Step& step, const Findings& findings, const std::string& digest) {
  const std::size_t flaky_tests = findings.judgement.flaky_count();
  const auto new_failures = findings.current
                                ? std::ranges::count(findings.current->failures, Blame::new_failure,
                                                     &JudgedFailure::blame)
                                : 0;
  step.files.set_output("flaky-count", std::to_string(flaky_tests));
  step.files.set_output("new-failure-count", std::to_string(new_failures));
  step.files.add_summary(digest + render::summary(findings));
  log_findings(findings, flaky_tests);
  step.context.out << render::annotations(findings, log::commands_written()) << std::flush;
}

void warn_of_bazels_link(const Step& step, pipeline::Result& result) {
  const fs::path link = step.event.workspace / "bazel-testlogs";
  std::error_code absent;
  if (result.has_reports || !fs::is_symlink(link, absent)) return;
  result.findings.warnings.push_back(
      {link.filename().string(),
       "This link leads out of the workspace. To read Bazel's reports, set `reports: "
       "bazel-testlogs/**/test.xml` in the run action; a container action cannot follow it."});
}

class GitHubPublisher : public pipeline::Publisher {
 public:
  explicit GitHubPublisher(Step& step) : step_{step} {}

  void publish(pipeline::Result& result) override {
    Findings& findings = result.findings;
    findings.repository = step_.event.repository;
    warn_of_bazels_link(step_, result);
    github::IssueTracker tracker{step_.client()};
    std::optional<mining::IssueLinks> links;
    if (step_.inputs[opt::kLinkIssues]) {
      links.emplace(tracker, step_.inputs[opt::kLinkIssuesRequests], step_.checkout, findings);
      if (links->failed()) step_.quarantining.issues = false;
    }
    advise_step(step_, findings,
                [&](TestIndex test) { return links ? links->earlier_fix(test) : ""; });

    // The JSON report's list of tests may be many megabytes, so it is written while the rest is
    // published. From here on, the tests' verdicts and notes must not change.
    const fs::path path = step_.files.path_for(kReportFile);
    fs::remove(path);  // An earlier step's report may belong to another user.
    std::ofstream report{path};
    auto started =
        std::async(std::launch::async, [&] { render::write_report_start(report, findings); });
    json::object more_json;
    step_.failed = !publish_quarantine(step_, result, more_json);
    publish_page(step_, findings);
    publish_comment(step_, result);
    const std::string digest = publish_digest(step_, result);
    if (findings.current && findings.current->gate_fails())
      log::error("The gate failed. " +
                 join(render::sentences(findings.current->gate->objections), " "));
    started.get();
    render::write_report_end(report, findings, more_json);
    report.close();
    if (!report) throw Error{"Cannot write " + path.string() + "."};
    step_.files.hand_over("report", kReportFile);
    publish_to_runner(step_, findings, digest);
    log::info(count_of(step_.client().requests(), "request") + " went to GitHub's API.");
  }

 private:
  static constexpr std::string_view kReportFile = "report.json";
  Step& step_;
};

}  // namespace

std::unique_ptr<pipeline::Publisher> github_publisher(Step& step) {
  return std::make_unique<GitHubPublisher>(step);
}

}  // namespace flaky::action
