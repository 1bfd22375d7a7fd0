#pragma once

#include <cstdint>
#include <optional>

#include "github/session.hpp"
#include "mining/issue_links.hpp"
#include "publish/quarantine/job.hpp"
#include "settings/options.hpp"
#include "settings/publishing_options.hpp"
#include "source/source_tree.hpp"

/// Flags by which a command also edits the quarantine, or reads the issue tracker.
namespace flaky::app {

/// `--dry-run-pr`, `--apply`, `--open-pr`, and all that they read.
OptionList quarantine_flags();

struct QuarantineRequest {
  enum class Mode : std::uint8_t { preview, apply, open };
  Mode mode = Mode::preview;
  QuarantineSettings settings;
};

/// Unset if none of those three flags is given.
std::optional<QuarantineRequest> read_quarantine_request(const Options& options);

/// Shows the result's warnings and notices, but not the result.
publish::QuarantineResult run_quarantine(QuarantineRequest::Mode mode,
                                         const publish::QuarantineJob& job, const Options& options,
                                         const Context& context);

/// `--link-issues` for a command with `repository_options()`.
struct ShellIssueLinks {
  /// `link_issues_options()`, `--repo` and `github_options()`.
  static OptionList options();

  /// Does nothing without `--link-issues`.
  ShellIssueLinks(const Options& given, const Context& context, source::SourceTree& tree,
                  Findings& findings);

  github::Session session;
  std::optional<github::IssueTracker> tracker;
  std::optional<mining::IssueLinks> links;
};

}  // namespace flaky::app
