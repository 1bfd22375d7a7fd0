#include "pipeline/local_change.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <random>

#include "history/origin.hpp"
#include "history/signature.hpp"
#include "model/run.hpp"
#include "pipeline/known_tests.hpp"
#include "reports/discovery.hpp"
#include "support/checksum.hpp"
#include "support/error.hpp"
#include "support/timestamps.hpp"

namespace flaky::pipeline {
namespace {

std::string first_of(std::initializer_list<std::string> values) {
  const auto* found = std::ranges::find_if_not(values, &std::string::empty);
  return found != values.end() ? *found : "";
}

/// Finds the merge base with `branch` in CI, where the clone may be shallow or stale.
std::string base_on_branch(const source::Git& git, const std::string& branch, bool may_fetch) {
  const std::string remote = "origin/" + branch;
  const std::string known = git.merge_base(remote, false);
  // If HEAD contains the clone's tip of the branch, it may contain newer commits of it too.
  const bool may_be_stale =
      known == git.commit_of(remote) && std::ranges::count(git.parents(), known) == 0;
  const bool asks = may_fetch && (known.empty() || may_be_stale);
  const std::string found = first_of({asks ? git.fetch_merge_base(branch) : "", known});
  return found.empty() ? git.merge_base(branch, false) : found;
}

std::string find_base(const source::Git& git, const ChangeHints& hints, const Position& local) {
  const CiJob job = hints.job.value_or(CiJob{});
  const RunInfo& run = local.run;
  const bool may_fetch = hints.job && hints.may_fetch;
  const auto base_with = [&](const std::string& commit) {
    return commit.empty() ? "" : git.merge_base(commit, may_fetch);
  };
  if (std::string onto = merged_onto(git, run);
      !onto.empty() && (may_fetch ? git.has_or_fetches(onto) : !git.commit_of(onto).empty()))
    return onto;
  if (is_proposed(run) ||
      (run.branch != local.default_branch && !run.branch.starts_with("refs/"))) {
    // The service knows the base of a pull request, while the clone's branches may be stale.
    if (std::string found = base_with(is_proposed(run) ? job.base_commit : ""); !found.empty())
      return found;
    // Compare a branch with its target, not with its previous push.
    const std::string branch = first_of({job.base_branch, local.default_branch});
    if (branch.empty()) return is_proposed(run) ? "" : git.commit_of("HEAD");
    return hints.job ? base_on_branch(git, branch, may_fetch) : git.merge_base(branch, false);
  }
  const std::vector<std::string> parents = hints.job ? git.parents() : std::vector<std::string>{};
  if (job.base_commit.empty() && parents.empty()) return git.commit_of("HEAD");
  const std::string before = base_with(job.base_commit);
  return before.empty() && !parents.empty() ? base_with(parents.front()) : before;
}

/// Used when neither the CI service nor the clone names the default branch.
std::string find_default_branch(const source::Git& git, const ChangeHints& hints,
                                const Position& local) {
  const bool names_master = local.run.branch == "master" || local.base_branch == "master";
  return first_of(
      {hints.may_fetch ? git.fetch_default_branch() : "", names_master ? "master" : "main"});
}

/// A checksum of the file. For a large file, its size and time, which are cheap to read.
std::string fingerprint_of(const fs::path& file) {
  std::error_code error;
  const auto size = fs::file_size(file, error);
  if (error) return {};
  try {
    if (size <= kMegabyte) return checksum(read_file(file));
  } catch (const Error&) {  // Fall back to the size and time.
  }
  return fmt::format("{} {}", size, fs::last_write_time(file, error).time_since_epoch().count());
}

}  // namespace

std::string resolve_base(const source::Git& git, const std::string& base) {
  if (base.empty()) return {};
  std::string commit = git.merge_base(base, true);
  if (!commit.empty()) return commit;
  throw UsageError{fmt::format(
      "--base is '{}', but git finds no commit that it shares with HEAD. Give a branch, tag or "
      "commit of this clone or of its origin.",
      base)};
}

Position locate_change(const source::Git& git, const ChangeHints& hints) {
  const CiJob job = hints.job.value_or(CiJob{});
  Position local{.run = job.run,
                 .base_branch = job.base_branch,
                 .default_branch = first_of({hints.default_branch, job.default_branch})};
  RunInfo& run = local.run;
  run.started_at = hints.now;
  run.time_source = TimeSource::metadata;
  if (run.id.empty())
    run.id =
        fmt::format("{}-{:04x}", format_timestamp(hints.now), std::random_device{}() % 0x10000);
  local.head = git.commit_of("HEAD");
  if (local.head.empty()) {
    if (hints.in_ci && (hints.job || git.has_folder())) local.base_unknown = git.problem();
    return local;
  }
  if (run.commit.empty()) run.commit = local.head;
  if (run.branch.empty()) run.branch = git.branch();
  if (local.default_branch.empty()) local.default_branch = git.default_branch();
  if (local.default_branch.empty() && hints.job)
    local.default_branch = find_default_branch(git, hints, local);
  local.base_commit = hints.base_commit.empty() ? find_base(git, hints, local) : hints.base_commit;
  local.base_name = first_of({hints.base, job.base_branch, local.default_branch});
  if (local.base_commit.empty())
    local.base_unknown =
        "The commit that it started from was not found. Fetch it, and name it with --base.";
  // With `--base` on a branch other than the default, treat the run as a pull request.
  if (!hints.base.empty() && run.event.name.empty() && !is_proposed(run) &&
      run.branch != local.default_branch) {
    run.event = history::event_of(EventKind::pull_request);
  }
  return local;
}

std::string merged_onto(const source::Git& git, const RunInfo& run) {
  if (!is_proposed(run) || run.head_commit.empty()) return {};
  const std::vector<std::string> parents = git.parents();
  return parents.size() == 2 && parents.back() == run.head_commit ? parents.front() : "";
}

std::vector<std::string> paths_of(const source::ChangedFiles& files) {
  std::vector<std::string> paths;
  for (const auto& [path, changed] : files) {
    paths.push_back(path);
    if (!changed.previous_path.empty()) paths.push_back(changed.previous_path);
  }
  return paths;
}

std::vector<std::string> without_idle_workflows(std::vector<std::string> paths,
                                                const source::ChangedFiles& files,
                                                source::SourceTree& tree,
                                                const Environment& environment) {
  static const RE2 only_actions{R"((\s*((- )?uses:.*|#.*)?\n?)*)"};
  const std::string running = environment.get("GITHUB_WORKFLOW_REF");
  std::erase_if(paths, [&](const std::string& path) {
    const auto changed = files.find(path);
    if (!path.starts_with(".github/workflows/") || changed == files.end()) return false;
    if (!running.empty())
      return !contains(running, "/" + path + "@") &&
             !contains(tree.read(path).value_or(""), "workflow_call");
    return environment.get("GITHUB_ACTIONS").empty() && !changed->second.blocks.empty() &&
           std::ranges::all_of(changed->second.blocks, [](const source::EditedBlock& block) {
             return RE2::FullMatch(block.added + "\n" + block.removed, only_actions);
           });
  });
  return paths;
}

LocalChange::LocalChange(const fs::path& root, source::LocalTree& tree, std::string tests_root,
                         Environment environment)
    : root_{root},
      tree_{tree},
      tests_root_{std::move(tests_root)},
      environment_{std::move(environment)} {}

const Position& LocalChange::locate(const ChangeHints& hints) {
  position_ = locate_change(git_, hints);

  if (position_.base_commit.empty()) return position_;
  const auto diff = git_.diff_since(position_.base_commit);
  if (!diff) {
    position_.base_unknown = "git could not compare the working tree with its base.";
    return position_;
  }
  files = source::changed_files(*diff);
  // The diff's lines leave out other folders, and empty or binary files.
  if (!diff->empty() || !tree_.folder().empty())
    whole_change_ = git_.paths_changed_since(position_.base_commit);
  if (whole_change_.empty()) whole_change_ = paths_of(*files);
  if (!hints.job) add_uncommitted_work(*diff);
  return position_;
}

void LocalChange::add_uncommitted_work(const std::string& diff_from_base) {
  std::string work = position_.base_commit == position_.head
                         ? diff_from_base
                         : git_.diff_since(position_.head).value_or("");
  std::vector<std::string> untracked = git_.untracked_files();
  // Tests leave these behind, and they would make each run's code look new.
  std::erase_if(untracked, workspace::is_test_output);
  for (const std::string& path : untracked)
    whole_change_.push_back((fs::path{tree_.folder()} / path).string());
  for (const std::string& path : untracked) work += path + fingerprint_of(root_ / path);
  // A failure and a pass prove a flake only on the same code, so uncommitted work changes the id.
  if (!work.empty()) position_.run.commit += "+" + checksum(work);
  if (untracked.empty()) return;
  for (const std::string& path : source::Locator{tree_, tests_root_}.test_files()) {
    if (std::ranges::binary_search(untracked, path))
      (*files)[path] = {.whole_file = true, .is_new = true};
  }
}

std::optional<source::ChangedFiles> LocalChange::changed_files() {
  if (!position_.base_unknown.empty()) throw Error{position_.base_unknown};
  return files;
}

std::vector<std::string> LocalChange::ancestors() {
  if (position_.base_commit.empty()) return {};
  return {position_.base_commit};
}

Baseline LocalChange::baseline() {
  if (position_.base_commit.empty())
    return {.status = {Control::missing, position_.head.empty() ? "git cannot tell what the base is"
                                                                : "it was not found"}};
  const bool is_own_branch =
      position_.run.branch == position_.default_branch && position_.base_branch.empty();
  Baseline baseline{.name = is_own_branch ? "commit " + position_.base_commit.substr(0, 7)
                                          : position_.base_name};
  if (whole_change_.empty()) baseline.status.control = Control::identical;
  return baseline;
}

workspace::Revision LocalChange::base() {
  return {position_.base_commit,
          without_idle_workflows(whole_change_, files.value_or(source::ChangedFiles{}), tree_,
                                 environment_)};
}

ChangeSource::BaseFile LocalChange::read_base_file(std::string_view path) {
  if (quarantine_list && path == quarantine::kListPath) return {quarantine_list};
  if (!position_.base_commit.empty()) return {git_.file_at(position_.base_commit, path)};
  return {tree_.read(std::string{path}), true};
}

NamedColumns LocalChange::note_renames(History& past, History& current, const judge::Policy& policy,
                                       std::vector<Warning>& /*warnings*/) {
  return note_renames_in_clone(past, &current, policy, root_, tests_root_, environment_);
}

}  // namespace flaky::pipeline
