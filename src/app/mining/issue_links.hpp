#pragma once

#include <optional>
#include <string>

#include "app/github_session.hpp"
#include "github/issue_tracker.hpp"
#include "mining/issue_links.hpp"

namespace flaky::app {

/// `link-issues` and its budget.
OptionList link_issues_options();

/// `mining::IssueLinks` to the issues on GitHub.
class IssueLinks {
 public:
  IssueLinks(github::Client& client, const Options& options, source::SourceTree& tree,
             Findings& findings);

  [[nodiscard]] bool failed() const { return links_.failed(); }
  std::string earlier_fix(TestIndex test) { return links_.earlier_fix(test); }

 private:
  github::IssueTracker tracker_;
  mining::IssueLinks links_;
};

/// `--link-issues` for a command with `repository_options()`.
struct ShellIssueLinks {
  /// `link_issues_options()`, `--repo` and `github_options()`.
  static OptionList options();

  /// Does nothing without `--link-issues`.
  ShellIssueLinks(const Options& given, const Context& context, source::SourceTree& tree,
                  Findings& findings);

  GitHubSession session;
  std::optional<IssueLinks> links;
};

}  // namespace flaky::app
