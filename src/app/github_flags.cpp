#include "app/github_flags.hpp"

#include "pipeline/local_history.hpp"
#include "settings/github_options.hpp"
#include "settings/judging_options.hpp"
#include "settings/option_keys.hpp"
#include "support/filesystem.hpp"
#include "support/log.hpp"

namespace flaky::app {
namespace {

publish::QuarantineResult run_in_mode(QuarantineRequest::Mode mode,
                                      const publish::QuarantineJob& job, const Options& options,
                                      const Context& context) {
  const fs::path root = options[opt::kRepoRoot];
  if (mode == QuarantineRequest::Mode::apply) return publish::apply_quarantine(job, root);
  if (mode == QuarantineRequest::Mode::preview) {
    source::LocalTree tree{root};
    return publish::preview_quarantine(job, tree);
  }
  const github::Session session =
      open_github(options, context, {.repository = options[opt::kRepo], .repo_root = root});
  return github::keep_quarantine(session, job, options[opt::kDefaultBranch]);
}

}  // namespace

OptionList quarantine_flags() {
  return concat(
      {{{opt::kDryRunPr, "", "",
         "Print the quarantine's diff and pull request, and write nothing."},
        {opt::kApply, "", "", "Make the quarantine's edits in the working tree."},
        {opt::kOpenPr, "", "", "Open or update the quarantine pull request on GitHub."},
        {opt::kRepo, "OWNER/REPO", "", "The repository on GitHub, if not the clone's own."}},
       quarantine_options(),
       network_options()});
}

std::optional<QuarantineRequest> read_quarantine_request(const Options& options) {
  using Mode = QuarantineRequest::Mode;
  QuarantineSettings settings = read_quarantine_settings(options);
  if (options[opt::kApply] && (options[opt::kDryRunPr] || options[opt::kOpenPr])) {
    throw UsageError{
        "--apply edits the working tree, and cannot go with --dry-run-pr or --open-pr."};
  }
  if (options.settings.incomplete && (options[opt::kApply] || options[opt::kOpenPr])) {
    throw Error{options.settings.warnings.front().message +
                " Nothing is quarantined until the settings are fixed."};
  }
  if (options[opt::kDryRunPr]) return QuarantineRequest{Mode::preview, settings};
  if (options[opt::kApply]) return QuarantineRequest{Mode::apply, settings};
  if (options[opt::kOpenPr]) return QuarantineRequest{Mode::open, settings};
  return std::nullopt;
}

publish::QuarantineResult run_quarantine(QuarantineRequest::Mode mode,
                                         const publish::QuarantineJob& job, const Options& options,
                                         const Context& context) {
  publish::QuarantineResult result = run_in_mode(mode, job, options, context);
  if (!job.history_complete) {
    result.notices.emplace_back(
        "Some reports could not be read, so no test is released from quarantine.");
  }
  pipeline::log_warnings(result.warnings);
  for (const std::string& notice : result.notices) log::notice(notice);
  return result;
}

OptionList ShellIssueLinks::options() {
  return concat(
      {link_issues_options(),
       {{opt::kRepo, "OWNER/REPO", "", "The repository on GitHub, if not the clone's own."}},
       github_options()});
}

ShellIssueLinks::ShellIssueLinks(const Options& given, const Context& context,
                                 source::SourceTree& tree, Findings& findings) {
  if (!given[opt::kLinkIssues]) return;
  session = open_github(given, context,
                        {.repository = given[opt::kRepo],
                         .repo_root = given[opt::kRepoRoot],
                         .needs_token = false,
                         .dry_run = true});
  links.emplace(tracker.emplace(*session.client), given[opt::kLinkIssuesRequests], tree, findings);
}

}  // namespace flaky::app
