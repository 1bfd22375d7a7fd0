#include <functional>
#include <memory>
#include <set>

#include "action/step.hpp"
#include "github/event.hpp"
#include "history/renames.hpp"
#include "judge/policy.hpp"
#include "model/run.hpp"
#include "pipeline/known_tests.hpp"
#include "pipeline/local_change.hpp"
#include "pipeline/pipeline.hpp"
#include "pipeline/proving.hpp"
#include "settings/option_keys.hpp"
#include "source/changed_lines.hpp"
#include "source/git.hpp"
#include "source/locate.hpp"
#include "source/renamed_tests.hpp"
#include "support/error.hpp"
#include "support/or_warn.hpp"
#include "workspace/other_commit.hpp"

namespace flaky::action {
namespace {

/// Asks GitHub to compare two commits, but only if the checkout suggests that tests were renamed.
class CommitComparer {
 public:
  CommitComparer(Step& step, std::vector<Warning>& warnings)
      : step_{step}, warnings_{warnings}, locator_{step.checkout, step.inputs[opt::kTestsRoot]} {}

  history::SourceAnswer operator()(const History& history,
                                   const history::RenameCandidates& candidates) {
    // Looking up more tests than this in the source takes longer than a request.
    constexpr std::size_t kMostLookedUp = 5000;
    constexpr int kMostComparisons = 3;
    std::set<Runner> runners;
    for (const TestIndex test : candidates.appeared) {
      const Test& fresh = history.tests[test];
      if (!runners.contains(fresh.runner) && is_defined(fresh)) runners.insert(fresh.runner);
    }
    if (runners.empty()) return {};

    // A test that the checkout still has is only in another job or shard.
    const bool looks_up = candidates.vanished.size() <= kMostLookedUp;
    std::vector<TestIndex> gone;
    std::vector<TestIndex> elsewhere;
    for (const TestIndex test : candidates.vanished) {
      const Test& old = history.tests[test];
      const bool is_gone = runners.contains(old.runner) && (!looks_up || !is_defined(old));
      (is_gone ? gone : elsewhere).push_back(test);
    }
    history::SourceAnswer answer;
    if (!gone.empty() && !candidates.before.empty() && !candidates.after.empty() &&
        ++comparisons_ <= kMostComparisons)
      answer = compare(history, candidates, gone, looks_up);
    answer.ruled_out.insert(answer.ruled_out.end(), elsewhere.begin(), elsewhere.end());
    return answer;
  }

 private:
  bool is_defined(const Test& test) {
    return locator_.find(test).whereabouts < source::Whereabouts::not_found;
  }

  history::SourceAnswer compare(const History& history, const history::RenameCandidates& candidates,
                                const std::vector<TestIndex>& gone, bool surely_gone) {
    std::optional<source::ChangedFiles> changes;
    if (!or_warn(warnings_, "Cannot tell whether tests were renamed; the next run looks again.",
                 [&] {
                   changes = github::read_changes_between(step_.client(), candidates.before,
                                                          candidates.after, step_.checkout);
                 }))
      return {.comparison = history::SourceAnswer::Comparison::failed};
    history::SourceAnswer answer = pipeline::answer_of(source::find_renamed_tests(
        history.tests, gone, candidates.appeared, step_.checkout,
        changes.value_or(source::ChangedFiles{}), step_.inputs[opt::kTestsRoot]));
    if (!changes) answer.comparison = history::SourceAnswer::Comparison::none;
    if (!surely_gone) return answer;
    // Count the remaining tests as deleted, so that they do not trigger another comparison.
    std::vector<TestIndex> told = answer.ruled_out;
    for (const RenamedTest& one : answer.renamed) told.push_back(one.from);
    TestSet::of(gone).without(TestSet::of(told)).for_each([&](TestIndex test) {
      answer.deleted.push_back(test);
    });
    return answer;
  }

  Step& step_;
  std::vector<Warning>& warnings_;
  source::Locator locator_;
  int comparisons_ = 0;
};

class GitHubChange : public pipeline::ChangeSource {
 public:
  explicit GitHubChange(Step& step) : step_{step} {}

  std::optional<source::ChangedFiles> changed_files() override {
    files_ = step_.read_changes();
    return files_;
  }
  [[nodiscard]] bool is_remote() const override { return true; }
  std::vector<std::string> ancestors() override { return step_.ancestors(); }
  BaseFile read_base_file(std::string_view path) override { return {step_.read_base_file(path)}; }

  pipeline::Baseline baseline() override {
    if (!files_)
      return {.status = {Control::missing, "the files that this change edits are not known"}};
    return {.name = step_.event.trusted ? "the commit before" : step_.base_branch(),
            .status = {files_->empty() ? Control::identical : Control::usable}};
  }

  workspace::Revision base() override {
    const github::Event& event = step_.event;
    const source::Git git{event.workspace, step_.context.environment};
    if (git.commit_of("HEAD").empty()) throw Error{git.problem()};
    std::string commit = pipeline::merged_onto(git, event.subject);
    if (commit.empty() && (event.trusted || change_kind(event.subject) == ChangeKind::merge_group))
      commit = event.base_commit;
    if (commit.empty()) commit = git.merge_base("origin/" + step_.base_branch(), true);
    if (commit.empty())
      throw Error{"git cannot find the merge base. Check out more history with `fetch-depth`"};
    source::LocalTree tree{event.workspace};
    return {commit,
            pipeline::without_idle_workflows(pipeline::paths_of(*files_), *files_, tree,
                                             step_.context.environment),
            [this, commit](const std::string& path) {
              return step_.session.repository().read_file(path, commit);
            }};
  }

  NamedColumns note_renames(History& past, History& current, const judge::Policy& policy,
                            std::vector<Warning>& warnings) override {
    if (step_.event.fork) return {};
    CommitComparer comparer{step_, warnings};
    return pipeline::note_renames_of_run(past, current, policy.default_branch, std::ref(comparer));
  }

 private:
  Step& step_;
  std::optional<source::ChangedFiles> files_;
};

}  // namespace

std::unique_ptr<pipeline::ChangeSource> github_change(Step& step) {
  return std::make_unique<GitHubChange>(step);
}

}  // namespace flaky::action
