#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "app/github_session.hpp"
#include "app/options.hpp"
#include "judge/policy.hpp"
#include "model/findings.hpp"
#include "quarantine/rules.hpp"
#include "source/source_tree.hpp"
#include "support/json.hpp"

namespace flaky::app {

struct QuarantineSettings {
  quarantine::Rules rules;
  std::string tests_root;
  std::vector<std::string> labels;
  /// Users, and teams as `org/team`.
  std::vector<std::string> reviewers;
  bool issues = false;
};

OptionList quarantine_options();
/// Also reads `tests-root`, where the command has it.
QuarantineSettings read_quarantine_settings(const Options& options);

struct QuarantineJob {
  const Findings& findings;
  /// The one that `findings` were judged by.
  judge::Policy policy;
  QuarantineSettings settings;
  /// False where runs may be missing. Then nothing is released, withdrawn or closed.
  bool history_complete = true;
  Timestamp now{};
};

struct QuarantineResult {
  enum class Done : std::uint8_t {
    nothing,
    previewed,
    applied,
    opened,
    updated,
    unchanged,
    closed
  };

  Done done = Done::nothing;
  /// One plain sentence on what was done.
  std::string summary;
  /// Plain sentences for the caller to show as warnings, such as a quarantined test that is broken.
  std::vector<std::string> warnings;
  /// Plain sentences that matter less, such as a quarantine that is getting old.
  std::vector<std::string> notices;
  /// As `git apply` takes it. These three are empty where nothing is to change.
  std::string diff;
  std::string title;
  std::string body;
  /// Of the open pull request; empty where there is none.
  std::string url;
  /// Each change as data.
  json::array changes;
};

/// `--dry-run-pr`: writes nothing.
QuarantineResult preview_quarantine(const QuarantineJob& job, source::SourceTree& tree);

/// `--apply`: edits the working tree, with no cap.
QuarantineResult apply_quarantine(const QuarantineJob& job, const std::filesystem::path& repo_root);

/// `--open-pr` and the Action: opens, updates or closes the pull request, and keeps the tracking
/// issues. With a dry-run client it only previews. An empty `base_branch` is the repository's
/// default. A refused write, also by the setting that forbids Actions to open pull requests, is a
/// `github::PermissionError`.
QuarantineResult keep_pull_request(const QuarantineJob& job, GitHubSession& session,
                                   std::string_view base_branch);

/// For standard output: the summary and, for a preview, the diff and the body.
std::string quarantine_text(const QuarantineResult& result);
/// For the `quarantine` key of `--format json`.
json::object quarantine_json(const QuarantineResult& result);

}  // namespace flaky::app
