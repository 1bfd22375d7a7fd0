#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "judge/policy.hpp"
#include "model/findings.hpp"
#include "model/quarantine.hpp"
#include "publish/posts.hpp"
#include "quarantine/plan.hpp"
#include "source/repository.hpp"
#include "source/source_tree.hpp"
#include "support/filesystem.hpp"
#include "support/json.hpp"

/// The job of keeping the quarantine: its inputs, its result, and doing it in a working tree.
namespace flaky::publish {

struct QuarantineSettings {
  quarantine::Rules rules;
  std::string tests_root;
  std::vector<std::string> labels;
  /// Users, and teams as `org/team`.
  std::vector<std::string> reviewers;
  bool issues = false;
};

struct QuarantineJob {
  const Findings& findings;
  /// The policy by which `findings` were judged.
  judge::Policy policy;
  QuarantineSettings settings;
  /// False where runs may be missing. Then nothing is released, withdrawn or closed.
  bool history_complete = true;
  Timestamp now{};
};

/// Returns inputs with no past or pending proposals.
quarantine::PlanInputs plan_inputs_of(const QuarantineJob& job);

inline constexpr std::string_view kQuarantineIsCurrent = "The quarantine needs no change.";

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
  /// Such as a quarantined test that is broken.
  std::vector<Warning> warnings;
  /// Plain sentences that matter less, such as a quarantine that is getting old.
  std::vector<std::string> notices;
  /// The diff is for `git apply`. All three are empty if nothing changes.
  std::string diff;
  std::string title;
  std::string body;
  /// The open proposal's URL; or empty.
  std::string url;
  /// Each change as data.
  json::array changes;
};

/// Fills in the parts of a result that depend only on the plan: not the body, URL or summary.
QuarantineResult result_of(const quarantine::Report& report,
                           const std::vector<source::FileEdit>& edits);

/// For standard output: the summary and, for a preview, the diff and the body.
std::string quarantine_text(const QuarantineResult& result);
/// For the `quarantine` key of `--format json`.
json::object quarantine_json(const QuarantineResult& result);

/// `--dry-run-pr`: writes nothing.
QuarantineResult preview_quarantine(const QuarantineJob& job, source::SourceTree& tree);

/// `--apply`: edits the working tree, with no cap.
QuarantineResult apply_quarantine(const QuarantineJob& job, const fs::path& repo_root);

/// Where the quarantine is proposed.
struct Destination {
  source::Repository& repository;
  Proposals& proposals;
  Issues& issues;
  /// Empty for the repository's default branch.
  std::string base_branch;
  /// Only read, and say what would be done.
  bool dry_run = false;

  /// Links each test that was found to its line on the base branch.
  [[nodiscard]] quarantine::Report with_source_urls(quarantine::Report report) const {
    for (quarantine::ReportedTest& test : report.tests) {
      if (!test.file.empty())
        test.source_url = repository.line_url(base_branch, test.file, test.line);
    }
    return report;
  }
};

/// `--open-pr` and the Action: opens, updates or closes the one quarantine proposal, and keeps the
/// tracking issues.
QuarantineResult keep_proposal(const QuarantineJob& job, Destination destination);

}  // namespace flaky::publish
