#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "judge/policy.hpp"
#include "pipeline/ci_service.hpp"
#include "pipeline/pipeline.hpp"
#include "pipeline/proving.hpp"
#include "source/changed_lines.hpp"
#include "source/git.hpp"
#include "source/source_tree.hpp"
#include "support/environment.hpp"
#include "support/filesystem.hpp"
#include "workspace/other_commit.hpp"

namespace flaky::pipeline {

/// Returns the merge base of `base` and HEAD, or empty if `base` is. Throws a `UsageError` if they
/// have none.
std::string resolve_base(const source::Git& git, const std::string& base);

struct ChangeHints {
  std::optional<CiJob> job;
  /// Some CI service runs us, whether or not it is one whose variables we know.
  bool in_ci = false;
  /// `--base` as the user gave it, and the commit that `resolve_base` found.
  std::string base;
  std::string base_commit;
  std::string default_branch;
  Timestamp now{};
  /// In CI, fetch the base if the clone lacks it.
  bool may_fetch = true;
};

/// A working tree's commit, branch and base, according to git and the CI service.
struct Position {
  RunInfo run;
  /// The target branch; empty on the default branch.
  std::string base_branch;
  std::string default_branch;
  /// Both are empty where git cannot tell.
  std::string head;
  std::string base_commit;
  /// The base's name in messages.
  std::string base_name;
  /// Why the base is not known, where there must be one; otherwise empty.
  std::string base_unknown;
};
Position locate_change(const source::Git& git, const ChangeHints& hints);

/// If HEAD is a CI service's merge commit for a pull request, returns its base parent; else empty.
std::string merged_onto(const source::Git& git, const RunInfo& run);
/// The paths of a diff's files, including the old paths of renamed files.
std::vector<std::string> paths_of(const source::ChangedFiles& files);
/// Removes the workflow files that cannot have affected this run. On GitHub, those are other
/// workflows. Elsewhere no action runs, so they are the files in which only `uses:` lines change.
std::vector<std::string> without_idle_workflows(std::vector<std::string> paths,
                                                const source::ChangedFiles& files,
                                                source::SourceTree& tree,
                                                const Environment& environment);

/// The change in a working tree.
class LocalChange : public ChangeSource {
 public:
  /// `tree` must outlive it. Until `locate` is called, there is no change and the base is `tree`.
  LocalChange(const fs::path& root, source::LocalTree& tree, std::string tests_root,
              Environment environment);

  /// Finds the change with git. Call it before any test runs.
  const Position& locate(const ChangeHints& hints);

  [[nodiscard]] const source::Git& git() const { return git_; }

  std::optional<source::ChangedFiles> changed_files() override;
  [[nodiscard]] bool is_remote() const override { return false; }
  std::vector<std::string> ancestors() override;
  Baseline baseline() override;
  workspace::Revision base() override;
  BaseFile read_base_file(std::string_view path) override;
  NamedColumns note_renames(History& past, History& current, const judge::Policy& policy,
                            std::vector<Warning>& warnings) override;

  /// The user may supply these in place of what git finds.
  std::optional<source::ChangedFiles> files;
  std::optional<std::string> quarantine_list;

 private:
  void add_uncommitted_work(const std::string& diff_from_base);

  fs::path root_;
  source::LocalTree& tree_;
  std::string tests_root_;
  Environment environment_;
  source::Git git_{root_, environment_};
  Position position_;
  /// All changed paths, from the repository's root, since tests may load files outside `root_`.
  std::vector<std::string> whole_change_;
};

}  // namespace flaky::pipeline
