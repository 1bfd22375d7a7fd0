#include "app/mining/issue_links.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/mining/fix_code.hpp"
#include "mining/precedent.hpp"
#include "mining/report_index.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace mining {
namespace {

constexpr std::string_view kFeedbackFile = ".github/flaky-reports.txt";

bool is_worth_linking(const Verdict& verdict) { return verdict.status != Status::healthy; }

/// The quarantine's pull request and tracking issues name every test, and report nothing new.
bool is_our_own(const flaky::mining::Report& report) {
  return contains(report.body, "<!-- flaky-detector");
}

}  // namespace
}  // namespace mining

OptionList link_issues_options() {
  return {{"link-issues", "", "false",
           "Link flaky tests to the issues and pull requests that report them."},
          {"link-issues-requests", "N", "10", "Most requests for that, at 100 reports each."}};
}

IssueLinks::IssueLinks(github::Client& client, const Options& options, source::SourceTree& tree,
                       Findings& findings)
    : client_{client}, findings_{findings} {
  const auto max_requests = static_cast<std::uint64_t>(options.integer("link-issues-requests", 1));
  if (std::ranges::none_of(findings.judgement.verdicts, mining::is_worth_linking)) return;
  try {
    link(max_requests, tree);
  } catch (const Error& error) {
    failed_ = true;
    findings.warnings.push_back({.message = fmt::format("No issues are linked. {}", error.what())});
  }
}

void IssueLinks::link(std::uint64_t max_requests, source::SourceTree& tree) {
  const std::string feedback = tree.read(std::string{mining::kFeedbackFile}).value_or("");
  const flaky::mining::MiningSettings settings{
      .feedback = flaky::mining::read_feedback(feedback, mining::kFeedbackFile)};
  tracker_ = mining::sample_tracker(client_, max_requests);
  if (!tracker_.gap.empty()) {
    log::info("Not every open issue was read; to link older ones, raise link-issues-requests.");
  }
  std::erase_if(tracker_.reports, mining::is_our_own);
  ranked_ = flaky::mining::rank_reports(tracker_.reports, settings);
  flaky::mining::add_particulars(ranked_, tracker_.reports);
  const flaky::mining::ReportIndex index{ranked_, findings_.history};
  for (const Verdict& verdict : findings_.judgement.verdicts) {
    if (mining::is_worth_linking(verdict))
      findings_.notes[verdict.test].reports = index.reports_of(verdict);
  }
}

std::string IssueLinks::earlier_fix(TestIndex test) {
  const auto& verdicts = findings_.judgement.verdicts;
  const auto verdict = std::ranges::find(verdicts, test, &Verdict::test);
  if (verdict == verdicts.end()) return {};
  std::string description = findings_.history.tests[test].id;
  for (const SignatureCount& seen : verdict->signatures) {
    description += "\n" + findings_.history.signatures[seen.signature];
  }
  const auto* precedent =
      flaky::mining::find_precedent(ranked_, findings_.notes[test], description);
  if (precedent == nullptr) return {};
  const auto [diff, is_new] = diffs_.try_emplace(precedent->fixed_by);
  try {
    if (is_new)
      diff->second = code_of_fix(client_, precedent->fixed_by, mining::CodeContext::diff_only);
  } catch (const Error& error) {
    log::warn(fmt::format("Cannot read the fix in #{}. {}", precedent->fixed_by, error.what()));
  }
  if (diff->second.empty()) return {};
  return fmt::format("\"{}\" was fixed by pull request #{}.\n{}", precedent->report->title,
                     precedent->fixed_by, diff->second);
}

OptionList ShellIssueLinks::options() {
  return concat({link_issues_options(),
                 {{"repo", "OWNER/REPO", "", "The repository on GitHub, if not the clone's own."}},
                 github_options()});
}

ShellIssueLinks::ShellIssueLinks(const Options& given, const Context& context,
                                 source::SourceTree& tree, Findings& findings) {
  if (!given.flag("link-issues")) return;
  session = open_github(given, context,
                        {.repository = given.text("repo"),
                         .repo_root = given.text("repo-root"),
                         .needs_token = false,
                         .dry_run = true});
  links.emplace(*session.client, given, tree, findings);
}

}  // namespace flaky::app
