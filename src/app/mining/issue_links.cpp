#include "app/mining/issue_links.hpp"

namespace flaky::app {

OptionList link_issues_options() {
  return {{"link-issues", "", "false",
           "Link flaky tests to the issues and pull requests that report them."},
          {"link-issues-requests", "N", "10", "Most requests for that, at 100 reports each."}};
}

IssueLinks::IssueLinks(github::Client& client, const Options& options, source::SourceTree& tree,
                       Findings& findings)
    : tracker_{client},
      links_{tracker_, static_cast<std::uint64_t>(options.integer("link-issues-requests", 1)), tree,
             findings} {}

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
