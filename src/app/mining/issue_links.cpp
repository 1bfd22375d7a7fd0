#include "app/mining/issue_links.hpp"

#include "app/option_keys.hpp"

namespace flaky::app {

OptionList link_issues_options() {
  return {{opt::kLinkIssues, "", "false",
           "Link flaky tests to the issues and pull requests that report them."},
          {opt::kLinkIssuesRequests, "N", "10", "Most requests for that, at 100 reports each."}};
}

IssueLinks::IssueLinks(github::Client& client, const Options& options, source::SourceTree& tree,
                       Findings& findings)
    : tracker_{client},
      links_{tracker_, static_cast<std::uint64_t>(options[opt::kLinkIssuesRequests]), tree,
             findings} {}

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
  links.emplace(*session.client, given, tree, findings);
}

}  // namespace flaky::app
