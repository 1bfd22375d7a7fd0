#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "app/github_session.hpp"
#include "app/mining/tracker.hpp"
#include "mining/mined.hpp"
#include "model/findings.hpp"
#include "source/source_tree.hpp"

namespace flaky::app {

/// `link-issues` and its budget.
OptionList link_issues_options();

/// What the repository's tracker knows of its flaky tests.
class IssueLinks {
 public:
  /// Fills in `TestNotes::reports`, asking nothing where no test is listed. Trouble becomes a
  /// warning among the findings. Keeps the references to `client` and `findings`.
  IssueLinks(github::Client& client, const Options& options, source::SourceTree& tree,
             Findings& findings);
  IssueLinks(const IssueLinks&) = delete;
  IssueLinks& operator=(const IssueLinks&) = delete;

  /// The tracker could not be read, so any test may have an issue already.
  [[nodiscard]] bool failed() const { return failed_; }

  /// How a flake like this test's was fixed, as plain text; empty where none is known. It costs a
  /// request for each pull request.
  std::string earlier_fix(TestIndex test);

 private:
  void link(std::uint64_t max_requests, source::SourceTree& tree);

  github::Client& client_;
  Findings& findings_;
  mining::Tracker tracker_;
  std::vector<flaky::mining::Mined> ranked_;
  std::map<std::int64_t, std::string> diffs_;
  bool failed_ = false;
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
