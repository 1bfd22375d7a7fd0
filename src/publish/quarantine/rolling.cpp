#include "publish/quarantine/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <vector>

#include "publish/quarantine/next_proposal.hpp"
#include "quarantine/plan.hpp"
#include "quarantine/tracking.hpp"
#include "render/markdown.hpp"
#include "render/quarantine/texts.hpp"
#include "source/codeowners.hpp"
#include "support/or_warn.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::publish {
namespace {

// Tracking issues and mentions, which notify tests' owners of the quarantine.

using quarantine::IssueStep;

constexpr std::string_view kIssueLabel = "flaky-test";
/// Servers limit how fast content is created, and the quota is shared. The next job does the rest.
constexpr int kMostNewIssues = 25;
constexpr int kMostUpdates = 100;

/// Adds the owners of newly quarantined tests to `mentioned`, up to the most that one body can
/// notify.
void mention_owners(const std::vector<const quarantine::Item*>& items,
                    std::set<std::string>& mentioned) {
  constexpr std::size_t kMostMentions = 50;
  for (const quarantine::Item* item : items) {
    if (item->move != quarantine::Move::add) continue;
    for (const auto owner : split(item->entry.owner, ' ')) {
      if (source::is_handle(owner) && mentioned.size() < kMostMentions) mentioned.emplace(owner);
    }
  }
}

/// Keeps only valid handles, since a body's hidden state may have been edited.
std::vector<std::string> handles_among(const std::set<std::string>& mentioned) {
  return filtered(mentioned, source::is_handle);
}

void close_issue(Issues& issues, const Post& issue, const quarantine::HiddenState& hidden) {
  const std::string body = std::string{trim(issue.body)} + render::issue_closing_note();
  issues.edit(issue.number, {.body = quarantine::with_hidden_state(body, hidden), .open = false});
}

std::string body_for(IssueStep& step, const std::set<std::string>& told,
                     const quarantine::Report& report) {
  constexpr std::size_t kRoomToClose = 300;
  quarantine::HiddenState& hidden = step.issue.hidden;
  std::set<std::string> mentioned = hidden.mentioned;
  mention_owners(step.items, mentioned);
  std::ranges::set_difference(mentioned, told,
                              std::inserter(hidden.mentioned, hidden.mentioned.end()));
  const std::size_t taken = quarantine::with_hidden_state("", hidden).size() + kRoomToClose;
  const std::size_t room =
      render::markdown::kBodyBytes - std::min(taken, render::markdown::kBodyBytes);
  return quarantine::with_hidden_state(
      render::issue_body(report, handles_among(hidden.mentioned), room), hidden);
}

/// Opens, updates, closes and reopens the tracking issues, and records each test's issue in
/// `report`, which covers the whole plan. `told` are the owners already mentioned in the proposal.
void keep_tracking_issues(const Destination& destination, const NextProposal& next,
                          const std::set<std::string>& told, quarantine::Report& report) {
  Issues& issues = destination.issues;
  std::map<std::int64_t, Post> found;
  std::vector<quarantine::KnownIssue> known;
  for (const Post& issue : issues.list(kIssueLabel)) {
    const auto hidden = quarantine::read_hidden_state(issue.body);
    if (!hidden || hidden->tests.empty() || !issues.is_trusted(issue)) continue;
    known.push_back({.number = issue.number,
                     .closed_at = issue.open
                                      ? std::nullopt
                                      : std::optional{issue.closed_at.value_or(Timestamp::max())},
                     .dismissed = issue.dismissed,
                     .hidden = *hidden});
    found[issue.number] = issue;
  }

  int opened = 0;
  int updated = 0;
  for (IssueStep& step :
       quarantine::plan_issues(next.plan, *next.evidence, known, next.history_complete)) {
    std::int64_t number = step.issue.number;
    if (step.action == IssueStep::Action::close) {
      close_issue(issues, found.at(number), step.issue.hidden);
      continue;
    }
    const quarantine::Report own =
        destination.with_source_urls(quarantine::report_of(step.items, next.plan, *next.evidence));
    const std::string body = body_for(step, told, own);
    if (step.action == IssueStep::Action::create) {
      if (++opened > kMostNewIssues) continue;
      number = issues.open(render::issue_title(own), body, kIssueLabel);
    } else if (step.action == IssueStep::Action::reopen) {
      issues.edit(number, {.body = body, .open = true});
    } else if (trim(body) != trim(found.at(number).body) && ++updated <= kMostUpdates) {
      const std::string& title = found.at(number).title;
      const bool retitled = !title.starts_with("Flaky test");
      issues.edit(number, {.title = retitled ? title : render::issue_title(own), .body = body});
    }
    for (const quarantine::ReportedTest& test : own.tests)
      std::ranges::find(report.tests, test.id, &quarantine::ReportedTest::id)->issue = number;
  }
}

using Done = QuarantineResult::Done;

constexpr int kMostAttempts = 4;

/// Updates the body's hidden state: the proposed changes, the tests that people took out, and the
/// owners mentioned.
void record_proposal(const QuarantineJob& job, const NextProposal& next,
                     const quarantine::Report& report, quarantine::HiddenState& hidden) {
  constexpr std::size_t kMostRemembered = 1000;
  std::erase_if(hidden.taken_out, [&](const auto& each) {
    return job.now - each.second >= quarantine::kRejectionLasts;
  });
  while (hidden.taken_out.size() > kMostRemembered)
    hidden.taken_out.erase(hidden.taken_out.begin());
  hidden.proposed.clear();
  std::vector<const quarantine::Item*> unannounced;
  for (std::size_t at = 0; at < next.plan.items.size(); ++at) {
    const quarantine::Item& item = next.plan.items[at];
    if (item.move == quarantine::Move::stay) continue;
    hidden.proposed[entry_state(next.plan.written, item.listed_id())] =
        entry_state(next.plan.list, item.entry.id);
    // A tracking issue has told the owners already.
    if (!report.tests[at].issue) unannounced.push_back(&item);
  }
  // Never remove a mention, since adding it back would notify people again.
  mention_owners(unannounced, hidden.mentioned);
  std::erase_if(hidden.mentioned, [&](const std::string& owner) {
    return std::ranges::any_of(job.settings.reviewers, [&](const std::string& reviewer) {
      return "@" + lowercase(reviewer) == lowercase(owner);
    });
  });
}

/// The visible text, which leaves room for the hidden state.
std::string proposal_body(const QuarantineSettings& settings, const RollingState& state,
                          const NextProposal& next, const quarantine::Report& report,
                          const std::string& full_report_url) {
  quarantine::HiddenState fullest = state.hidden;
  fullest.labels.insert(settings.labels.begin(), settings.labels.end());
  fullest.reviewers.insert(settings.reviewers.begin(), settings.reviewers.end());
  const std::size_t taken =
      std::min(quarantine::with_hidden_state("", fullest).size(), render::markdown::kBodyBytes);
  return render::pull_request_body(report,
                                   {.history_complete = next.history_complete,
                                    .mentions = handles_among(state.hidden.mentioned),
                                    .kept_files = next.files.kept,
                                    .conflicts = next.base_conflicts,
                                    .left_behind = next.left_behind,
                                    .left_in_commit = state.branch ? state.branch->head.sha : "",
                                    .full_report_url = full_report_url,
                                    .max_bytes = render::markdown::kBodyBytes - taken});
}

/// Commits `next` to the quarantine branch, on top of people's commits. After a force-push of the
/// base branch, keeps their changes but not their commits. Returns false if somebody else moved the
/// branch meanwhile.
bool push_proposal(Repository& repository, const RollingState& state, const NextProposal& next,
                   std::string_view subject) {
  const RollingBranch* branch = state.branch ? &*state.branch : nullptr;
  const bool builds_on_head =
      branch != nullptr && !branch->base_rewritten && (state.open || branch->shared);
  const CommitStamp stamp{next.base.sha, next.base_files.store_with(next.files.ours),
                          !next.files.kept.empty() || (builds_on_head && branch->shared)};
  const std::string tree =
      next.files.kept.empty() ? stamp.tree : next.base_files.store_with(next.files.all);
  std::vector<std::string> parents;
  if (builds_on_head) parents.push_back(branch->head.sha);
  if (next.base_conflicts.empty() && std::ranges::count(parents, next.base.sha) == 0)
    parents.push_back(next.base.sha);
  const std::string commit =
      repository.create_commit(commit_message(subject, stamp), tree, parents);

  if (branch == nullptr) return repository.create_branch(kQuarantineBranch, commit);
  if (repository.advance_branch(kQuarantineBranch, commit)) return true;
  if (builds_on_head || repository.branch_head(kQuarantineBranch) != branch->head.sha) return false;
  // Forcing is safe: the branch has only our old proposals, or commits that the base branch
  // dropped.
  repository.reset_branch(kQuarantineBranch, commit);
  return true;
}

/// One try at bringing the branch and the proposal up to date. Its steps return false where
/// somebody else changed either meanwhile, which calls for a new attempt.
class ProposalAttempt {
 public:
  ProposalAttempt(const QuarantineJob& job, const Destination& destination, GitObjects& objects)
      : job_{job},
        destination_{destination},
        proposals_{destination.proposals},
        objects_{objects},
        state_{read_rolling_state(objects, proposals_, destination.base_branch, job.now)},
        next_{make_proposal(job, state_, objects)},
        report_{destination.with_source_urls(quarantine::report_of(next_.plan, *next_.evidence))},
        result_{result_of(report_, next_.plan.edits)} {}

  std::optional<QuarantineResult> run() && {
    if (state_.open) result_.url = state_.open->url;
    if (!next_.base_conflicts.empty()) {
      result_.warnings.push_back(
          {.message = fmt::format(
               "Changes made by hand on {} conflict with {} in {}. They are kept; resolve "
               "the conflict in the pull request.",
               kQuarantineBranch, destination_.base_branch, join(next_.base_conflicts, ", "))});
    }
    const bool wanted = state_.open ? !next_.files.all.empty() : !next_.plan.edits.empty();
    if (destination_.dry_run) {
      preview(wanted);
    } else if (!wanted) {
      keep_issues();
      close();
    } else if (!open_or_update()) {
      return std::nullopt;
    }
    return std::move(result_);
  }

 private:
  void finish(Done done, std::string summary) {
    result_.done = done;
    result_.summary = std::move(summary);
  }

  // Problems with issues, labels or reviewers are only warnings, so as not to block the proposal.
  void keep_issues() {
    // A plan made on an older base does not reflect the current list.
    if (!job_.settings.issues || !next_.base_conflicts.empty()) return;
    or_warn(result_.warnings, "Could not keep the tracking issues.",
            [&] { keep_tracking_issues(destination_, next_, state_.hidden.mentioned, report_); });
  }

  void preview(bool wanted) {
    if (wanted) write_body();
    const std::string_view verb = !wanted ? "closed" : state_.open ? "kept current" : "opened";
    if (wanted || (state_.open && next_.history_complete)) {
      finish(Done::previewed,
             fmt::format("Dry run: the quarantine pull request would be {}. Nothing was written.",
                         verb));
    } else {
      finish(Done::nothing, std::string{kQuarantineIsCurrent});
    }
  }

  void close() {
    if (!state_.open) return finish(Done::nothing, std::string{kQuarantineIsCurrent});
    if (!next_.history_complete) {
      return finish(
          Done::unchanged,
          "The history is partial, so the quarantine pull request stays open: " + result_.url);
    }
    state_.hidden.proposed.clear();
    proposals_.edit(state_.open->number,
                    {.body = quarantine::with_hidden_state(render::closing_body(), state_.hidden),
                     .open = false});
    finish(Done::closed, "Closed the quarantine pull request, since nothing is left to change: " +
                             std::exchange(result_.url, ""));
  }

  bool open_or_update() {
    // The push erases the evidence that a person took a test out, so record that first.
    if (state_.open && state_.unsaved_rejections &&
        !save_body(quarantine::with_hidden_state(state_.open->body, state_.hidden))) {
      return false;
    }
    const bool stale = !state_.branch || state_.abandoned || state_.branch->base_rewritten ||
                       !merges_into(*state_.branch, next_.base_files, next_.files.all, objects_);
    if (stale &&
        !push_proposal(destination_.repository, state_, next_, render::quarantine_title(report_)))
      return false;
    keep_issues();
    write_body();
    if (!(state_.open ? update(stale) : open())) return false;
    const bool told = label() + ask_reviewers() > 0;
    return !told || save_body(quarantine::with_hidden_state(result_.body, state_.hidden));
  }

  void write_body() {
    record_proposal(job_, next_, report_, state_.hidden);
    result_.title = render::quarantine_title(report_);
    result_.body =
        proposal_body(job_.settings, state_, next_, report_, destination_.repository.runs_url());
  }

  bool save_body(const std::string& body, std::optional<std::string> title = {}) {
    if (proposals_.edit(state_.open->number, {.title = std::move(title), .body = body}).open) {
      state_.open->body = body;
      return true;
    }
    // The proposal was merged or closed meanwhile, so restore the text that the maintainer saw.
    proposals_.edit(state_.open->number, {.title = state_.open->title, .body = state_.open->body});
    return false;
  }

  bool update(bool pushed) {
    const std::string body = quarantine::with_hidden_state(result_.body, state_.hidden);
    const bool reworded = trim(body) != trim(state_.open->body);
    // A title that a person chose lasts until the proposal changes.
    const auto told = quarantine::read_hidden_state(state_.open->body);
    std::optional<std::string> title;
    if (!told || told->proposed != state_.hidden.proposed) title = result_.title;
    if (reworded && !save_body(body, std::move(title))) return false;
    if (pushed || reworded) {
      finish(Done::updated, "Updated the quarantine pull request: " + result_.url);
    } else {
      finish(Done::unchanged, "The quarantine pull request is up to date: " + result_.url);
    }
    return true;
  }

  bool open() {
    state_.open =
        proposals_.open({std::string{kQuarantineBranch}, destination_.base_branch, result_.title,
                         quarantine::with_hidden_state(result_.body, state_.hidden)});
    if (!state_.open) return false;
    result_.url = state_.open->url;
    finish(Done::opened, "Opened the quarantine pull request: " + result_.url);
    return true;
  }

  /// Adds each label only once, so that a person can remove it. Returns how many were added.
  std::size_t label() {
    std::vector<std::string> labels = job_.settings.labels;
    std::erase_if(labels,
                  [&](const std::string& name) { return state_.hidden.labels.contains(name); });
    if (labels.empty() || !or_warn(result_.warnings, "Could not label the pull request.",
                                   [&] { proposals_.add_labels(state_.open->number, labels); })) {
      return 0;
    }
    state_.hidden.labels.insert(labels.begin(), labels.end());
    return labels.size();
  }

  /// One request each, since one wrong name would fail them all. Returns how many were asked.
  std::size_t ask_reviewers() {
    std::size_t asked = 0;
    for (const std::string& reviewer : job_.settings.reviewers) {
      if (state_.hidden.reviewers.contains(reviewer) ||
          lowercase(reviewer) == lowercase(state_.open->author))
        continue;
      if (or_warn(result_.warnings, fmt::format("Could not ask {} for a review.", reviewer),
                  [&] { proposals_.request_review(state_.open->number, reviewer); })) {
        state_.hidden.reviewers.insert(reviewer);
        ++asked;
      }
    }
    return asked;
  }

  const QuarantineJob& job_;
  const Destination& destination_;
  Proposals& proposals_;
  GitObjects& objects_;
  RollingState state_;
  NextProposal next_;
  quarantine::Report report_;
  QuarantineResult result_;
};

}  // namespace

QuarantineResult keep_proposal(const QuarantineJob& job, Destination destination) {
  if (destination.base_branch.empty())
    destination.base_branch = destination.repository.default_branch();
  if (destination.base_branch == kQuarantineBranch)
    throw UsageError{fmt::format("The base branch cannot be {} itself.", kQuarantineBranch)};
  GitObjects objects{destination.repository};
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    if (auto result = ProposalAttempt{job, destination, objects}.run()) return std::move(*result);
  }
  throw Error{
      fmt::format("The branch {} or its pull request kept changing while it was being updated. "
                  "Nothing was lost; the next run tries again.",
                  kQuarantineBranch)};
}

}  // namespace flaky::publish
