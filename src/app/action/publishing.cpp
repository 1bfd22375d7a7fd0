#include "app/action/publishing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "app/action/comment_sync.hpp"
#include "app/action/tally_block.hpp"
#include "render/annotations.hpp"
#include "render/badge.hpp"
#include "render/html.hpp"
#include "render/json.hpp"
#include "render/phrases.hpp"
#include "render/summary.hpp"
#include "support/digest.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {
namespace publishing {

constexpr Days kPageLife{7};
/// The runner shows ten annotations of each level for a step.
constexpr std::size_t kMostWarningsShown = 10;

void warn(Findings& findings, std::string message) {
  findings.warnings.push_back({.message = std::move(message)});
}

/// The same for this step in every run, and different for every other step.
std::string leg_key(const Step& step) {
  constexpr std::size_t kDigits = 10;
  const Leg& leg = step.collecting.leg;
  const std::string matrix = step.inputs.text("matrix");
  return sha256(join({step.event.subject.workflow, step.event.job,
                      step.context.environment.get("GITHUB_ACTION"), leg.variant, leg.shard,
                      matrix == "null" ? "" : matrix},
                     "\n"))
      .substr(0, kDigits);
}

std::string leg_label(const Step& step) {
  const Leg& leg = step.collecting.leg;
  std::string label = std::filesystem::path{step.event.subject.workflow}.stem().string();
  if (!step.event.relayed()) label += (label.empty() ? "" : " / ") + step.event.job;
  std::vector<std::string> details{leg.variant, leg.shard.empty() ? "" : "shard " + leg.shard};
  std::erase(details, "");
  return details.empty() ? label : fmt::format("{} ({})", label, join(details, ", "));
}

Tally own_tally(const Step& step, const Verdicts& verdicts) {
  const RunInfo& subject = step.event.subject;
  const Triage& triage = *verdicts.findings.current;
  Tally tally{.commit = subject.head_commit};
  tally.legs[leg_key(step)] = {.label = leg_label(step),
                               .workflow = subject.workflow,
                               .url = step.event.run_url(step.event.run_id, step.event.run_attempt),
                               .run = parse_integer(subject.id).value_or(0),
                               .attempt = subject.attempt,
                               .whole_run = !verdicts.reports_on_disk,
                               .digest = digest_of(triage),
                               .triage = triage};
  return tally;
}

/// What a pull request's author should know of the history, in words that stay the same.
std::vector<std::string> history_caveats(const Step& step, const Verdicts& verdicts) {
  const auto is_another_change = [&](const Run& run) {
    return run.info.pull_request != step.event.subject.pull_request;
  };
  if (!verdicts.history_read) return {"The history could not be read; the job summary says why."};
  if (verdicts.history_partial) return {"The history is partial, so some flakes may look new."};
  if (std::ranges::any_of(verdicts.findings.history.runs, is_another_change)) return {};
  return {"There is no history yet. Flakes show once this step has seen a few runs of " +
          step.event.default_branch + "."};
}

void log_findings(const Findings& findings, std::size_t flaky_tests) {
  if (findings.current) log::info(render::headline(*findings.current));
  log::info(fmt::format("{} in {}.", count_of(flaky_tests, "flaky test"),
                        count_of(findings.history.runs.size(), "run")));
  for (const std::string& notice : findings.notices) log::notice(notice);
  std::size_t shown = 0;
  for (const Warning& warning : findings.warnings) {
    const std::string text = (warning.file.empty() ? "" : warning.file + ": ") + warning.message;
    ++shown <= kMostWarningsShown ? log::warn(text) : log::info("warning: " + text);
  }
}

}  // namespace publishing
}  // namespace

bool publish_quarantine(Step& step, Verdicts& verdicts) {
  Findings& findings = verdicts.findings;
  QuarantineResult result;
  std::string failure;
  try {
    if (step.keeps_quarantine()) {
      if (!verdicts.history_read) throw Error{"The history could not be read."};
      result = keep_pull_request({.findings = findings,
                                  .policy = step.policy,
                                  .settings = step.quarantining,
                                  .history_complete = !verdicts.history_partial,
                                  .now = step.context.now},
                                 step.session, step.event.default_branch);
      log::info(quarantine_text(result));
      findings.notices.push_back(result.summary);
      verdicts.more_json["quarantine"] = quarantine_json(result);
    }
  } catch (const Error& error) {
    failure = fmt::format("The quarantine pull request was not kept up. {}", error.what());
    result.warnings.push_back(failure);
  }
  for (const std::string& warning : result.warnings) publishing::warn(findings, warning);
  for (const std::string& notice : result.notices) findings.notices.push_back(notice);
  if (!result.url.empty()) findings.links.push_back({"Quarantine pull request", result.url});
  step.files.set_output("pull-request-url", result.url);
  if (failure.empty() || verdicts.has_reports) return true;
  log::error(failure);
  return false;
}

void publish_page(const Step& step, Findings& findings) {
  const std::string page = render::html(findings);
  step.files.publish("html-report", "report.html", page);
  step.files.publish("badge", "badge.svg", render::badge(findings, "badge.svg"));
  if (!step.inputs.flag("upload-report") || step.event.fork ||
      findings.judgement.verdicts.empty()) {
    return;
  }
  const std::string name =
      fmt::format("flaky-detector-report-{}-{}", publishing::leg_key(step), step.event.run_attempt);
  try {
    const auto url =
        upload_file(step.client(), step.event, step.context.environment, step.context.now, name,
                    "report.html", page, publishing::kPageLife);
    if (url) findings.links.push_back({"HTML report", *url});
  } catch (const Error& error) {
    publishing::warn(findings, fmt::format("The HTML report was not uploaded. {}", error.what()));
  }
}

void publish_comment(const Step& step, Verdicts& verdicts) {
  const Event& event = step.event;
  Findings& findings = verdicts.findings;
  const std::string when = step.inputs.text("comment");
  if (when == "never" || !findings.current) return;
  if (!event.subject.pull_request) {
    if (!event.subject.head_commit.empty()) {
      log::info("No open pull request is at this run's commit, so there is no comment.");
    }
    return;
  }
  const Leg& leg = step.collecting.leg;
  try {
    log::info(sync_comment(step.client(),
                           {.pull_request = *event.subject.pull_request,
                            .own = publishing::own_tally(step, verdicts),
                            .notices = publishing::history_caveats(step, verdicts),
                            .always = when == "always",
                            .in_a_matrix = !leg.variant.empty() || !leg.shard.empty()},
                           findings));
  } catch (const github::PermissionError& error) {
    if (event.fork && event.name == "pull_request") {
      findings.notices.emplace_back(
          "A fork's pull request has a read-only token, so the results are in the job summary and "
          "not in a comment. To comment on forks, add flaky-detector's workflow_run recipe, "
          "examples/workflows/forks.yml.");
    } else {
      publishing::warn(findings,
                       fmt::format("The token may not comment ({}). Add `pull-requests: "
                                   "write` under `permissions:`, or set `comment: never`.",
                                   error.message));
    }
  } catch (const Error& error) {
    publishing::warn(findings, fmt::format("The comment is not up to date. {}", error.what()));
  }
}

void publish_to_runner(const Step& step, const Verdicts& verdicts) {
  const Findings& findings = verdicts.findings;
  const auto flaky_tests =
      std::ranges::count(findings.judgement.verdicts, Status::flaky, &Verdict::status);
  const auto new_failures = findings.current
                                ? std::ranges::count(findings.current->failures, Blame::new_failure,
                                                     &BlamedFailure::blame)
                                : 0;
  step.files.publish("report", "report.json", render::findings_json(findings, verdicts.more_json));
  step.files.set_output("flaky-count", std::to_string(flaky_tests));
  step.files.set_output("new-failure-count", std::to_string(new_failures));
  step.files.add_summary(render::summary(findings));
  publishing::log_findings(findings, static_cast<std::size_t>(flaky_tests));
  step.context.out << render::annotations(findings) << std::flush;
}

}  // namespace flaky::app
