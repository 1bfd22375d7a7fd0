#include "pipeline/known_tests.hpp"

#include <algorithm>
#include <set>

#include "history/cells.hpp"
#include "history/merge.hpp"
#include "judge/subject.hpp"
#include "source/git.hpp"
#include "support/error.hpp"

namespace flaky::pipeline {
namespace {

/// The files of one commit in a clone. `git` must outlive it.
class CommitTree : public source::SourceTree {
 public:
  /// `folder` is git's working folder, relative to the repository's root.
  CommitTree(const source::Git& git, std::string commit, std::string folder)
      : git_{git},
        commit_{std::move(commit)},
        folder_{std::move(folder)},
        paths_{git.files_at(commit_)} {}

  const std::vector<std::string>& paths() override { return paths_; }
  std::optional<std::string> read(const std::string& path) override {
    return git_.file_at(commit_, path);
  }
  [[nodiscard]] std::string folder() const override { return folder_; }

 private:
  const source::Git& git_;
  std::string commit_;
  std::string folder_;
  std::vector<std::string> paths_;
};

/// Dates a current run that has no time, so that it sorts as the newest.
void date_current_run(judge::CurrentRun& current, const History& past) {
  if (past.runs.empty()) return;
  for (Run& run : current.runs.runs) {
    const auto is_known = [&](const Run& other) {
      return judge::is_same_run(other.info, run.info);
    };
    if (run.info.time_source != TimeSource::name_order || std::ranges::any_of(past.runs, is_known))
      continue;
    if (past.runs.back().info.time_source == TimeSource::name_order) continue;
    run.info.time_source = TimeSource::report;
    run.info.started_at = past.runs.back().info.started_at + Timestamp::duration{1};
  }
}

void follow_renamed_files(History& past, const History& current, source::SourceTree& tree) {
  std::set<std::string_view> names;
  history::follow_renamed_files(past, current, [&](std::string_view name) {
    if (names.empty()) {
      for (const std::string& path : tree.paths()) names.insert(file_name_of(path));
    }
    return names.contains(name);
  });
}

void warn_of_unclear_tests(const History& history, std::vector<Warning>& warnings) {
  const auto unclear = std::ranges::find(history.tests, kUnclearPackage, &Test::package);
  if (unclear == history.tests.end()) return;
  warnings.push_back(
      {.message =
           "Several packages have " + unclear->id +
           ", and its report does not tell which one ran it, so its history excuses nothing. "
           "Write each package's report into its folder, or name the report after it."});
}

/// A report's commit is untrusted text, which git could mistake for an option.
bool is_commit_id(std::string_view text) {
  return text.size() >= 7 &&
         std::ranges::all_of(text, [](unsigned char letter) { return std::isxdigit(letter) != 0; });
}

}  // namespace

KnownTests::KnownTests(History earlier, judge::CurrentRun& current,
                       const std::optional<std::string>& list_text, const Project& project)
    : past{std::move(earlier)} {
  date_current_run(current, past);
  identify(current.runs.runs.empty() ? nullptr : &current, list_text, project);
}

KnownTests::KnownTests(History earlier, const std::optional<std::string>& list_text,
                       const Project& project)
    : past{std::move(earlier)} {
  identify(nullptr, list_text, project);
}

void KnownTests::identify(judge::CurrentRun* current, const std::optional<std::string>& list_text,
                          const Project& project) {
  try {
    if (list_text) list = quarantine::parse_list(*list_text);
  } catch (const Error& error) {
    warnings.push_back({std::string{quarantine::kListPath}, error.what()});
  }
  History* run = current != nullptr ? &current->runs : nullptr;
  identities = history::resolve_identities(
      past, run,
      {.default_branch = default_branch_of(past, project.policy),
       .trust_current = current != nullptr && current->trusted,
       .is_preferred = [&](std::string_view id) { return list.find(id) != nullptr; }});
  if (!identities.unsteady.empty()) {
    warnings.push_back(
        {.message = "Some tests' names change from run to run, so their history is lost: " +
                    identities.unsteady + ". Give each row of parameters a fixed name."});
  }
  warn_of_unclear_tests(run != nullptr ? *run : past, warnings);
  list = quarantine::follow_renames(list, identities.renames, {&past, run}).list;
  policy = project.policy;
  policy.released.merge(list.release_dates());
  if (run == nullptr) return;
  if (project.tree != nullptr) follow_renamed_files(past, *run, *project.tree);
  if (identities.current_ids.empty()) return;
  for (const Test& test : run->tests) name_offsets_.emplace(test.id, test.name_offset);
}

std::string KnownTests::id_of(const std::string& reported) const {
  const auto changed = identities.current_ids.find(reported);
  return changed != identities.current_ids.end() ? changed->second : reported;
}

History KnownTests::with_known_ids(History reported) const {
  if (name_offsets_.empty()) return reported;
  for (Test& test : reported.tests) {
    test.id = id_of(test.id);
    if (const auto known = name_offsets_.find(test.id); known != name_offsets_.end())
      test.name_offset = known->second;
  }
  return reported;
}

std::string KnownTests::present_id(const std::string& wanted) const {
  if (const auto alias = identities.aliases.find(wanted); alias != identities.aliases.end())
    return alias->second;
  const auto renamed = std::find_if(identities.renames.rbegin(), identities.renames.rend(),
                                    [&](const Rename& one) { return one.from == wanted; });
  return renamed == identities.renames.rend() || past.find_test(wanted) ? wanted : renamed->now;
}

std::string default_branch_of(const History& history, const judge::Policy& policy) {
  return policy.default_branch.empty() ? judge::RunTable{history, policy}.default_branch
                                       : policy.default_branch;
}

history::SourceAnswer answer_of(source::TestFates fates) {
  fates.kept.insert(fates.kept.end(), fates.deleted.begin(), fates.deleted.end());
  return {.renamed = std::move(fates.renamed),
          .ruled_out = std::move(fates.kept),
          .deleted = std::move(fates.deleted),
          .comparison = history::SourceAnswer::Comparison::made};
}

NamedColumns note_renames_of_run(const History& past, History& current,
                                 const std::string& default_branch, const history::AskSource& ask) {
  if (current.runs.empty()) return {};
  Run& run = current.runs.front();
  if (!history::is_on_default_branch(run.info, default_branch) ||
      !history::may_have_new_tests(past, current, default_branch))
    return {};
  History all = history::merge({past, current});
  NamedColumns notes = history::note_renames(all, default_branch, ask, &run.info);
  history::join_cells(current, run.named, notes);
  return notes;
}

NamedColumns note_renames_in_clone(History& past, History* current, const judge::Policy& policy,
                                   const fs::path& folder, const std::string& tests_root,
                                   const Environment& environment) {
  const source::LocalTree tree{folder};
  const source::Git git{folder, environment};
  const bool is_clone = fs::exists(tree.repository_root() / ".git");
  const auto ask = [&](const History& all, const history::RenameCandidates& candidates) {
    const auto diff = is_clone && is_commit_id(candidates.before) && is_commit_id(candidates.after)
                          ? git.diff_between(candidates.before, candidates.after)
                          : std::nullopt;
    if (!diff) return history::SourceAnswer{};
    CommitTree after{git, candidates.after, tree.folder()};
    return answer_of(source::find_renamed_tests(all.tests, candidates.vanished, candidates.appeared,
                                                after, source::changed_files(*diff), tests_root));
  };
  const std::string branch = default_branch_of(past, policy);
  history::note_renames(past, branch, ask);
  // A run with no branch may have tested any change, so do not take renames from it.
  if (current != nullptr && !current->runs.empty() && current->runs.front().info.branch == branch)
    return note_renames_of_run(past, *current, branch, ask);
  return {};
}

}  // namespace flaky::pipeline
