#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "app/quarantine/issues.hpp"
#include "app/quarantine/job.hpp"
#include "app/quarantine/outcome.hpp"
#include "app/quarantine/proposal.hpp"
#include "net/url.hpp"
#include "render/quarantine/pull_request.hpp"
#include "render/quarantine/wording.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace rolling {
namespace {

using Done = QuarantineResult::Done;

constexpr int kMostPasses = 4;

/// One try at bringing the branch and the pull request up to date. Its steps return false where
/// somebody else changed either meanwhile, which calls for a new pass.
class Pass {
 public:
  Pass(const QuarantineJob& job, GitHubSession& session, const std::string& base_branch,
       GitObjects& objects, github::Insiders& insiders)
      : settings_{job.settings},
        now_{job.now},
        client_{*session.client},
        objects_{objects},
        insiders_{insiders},
        base_branch_{base_branch},
        home_{session.server_url + "/" + client_.repository()},
        state_{read_rolling_state(objects, insiders, base_branch, job.now)},
        next_{make_proposal(job, state_, objects)},
        teller_{*next_.evidence, home_ + "/blob/" + net::url_encode_path(base_branch)},
        result_{result_of(next_.plan, *next_.evidence)} {}

  std::optional<QuarantineResult> run() && {
    if (state_.open) result_.url = state_.open->url;
    if (!next_.stuck_on.empty()) {
      result_.warnings.push_back(
          fmt::format("Changes made by hand on {} conflict with {} in {}. They are kept; resolve "
                      "the conflict in the pull request.",
                      kQuarantineBranch, base_branch_, join(next_.stuck_on, ", ")));
    }
    const bool wanted = state_.open ? !next_.files.all.empty() : !next_.plan.edits.empty();
    if (client_.dry_run()) {
      preview(wanted);
    } else if (!wanted) {
      keep_issues();
      wind_up();
    } else if (!publish()) {
      return std::nullopt;
    }
    return std::move(result_);
  }

 private:
  void finish(Done done, std::string summary) {
    result_.done = done;
    result_.summary = std::move(summary);
  }

  /// Trouble with labels, reviewers or issues must not cost the pull request.
  template <class Step>
  bool tolerate(std::string_view what, Step step) {
    try {
      step();
      return true;
    } catch (const Error& error) {
      result_.warnings.push_back(fmt::format("Could not {}. {}", what, error.what()));
      return false;
    }
  }

  void keep_issues() {
    // On an older base, the plan does not know what the list holds now.
    if (!settings_.issues || !next_.stuck_on.empty()) return;
    tolerate("keep the tracking issues", [&] {
      keep_tracking_issues(client_, insiders_, next_.plan, next_.history_complete,
                           state_.ledger.mentioned, teller_);
    });
  }

  void preview(bool wanted) {
    if (wanted) write_body();
    const std::string_view verb = !wanted ? "closed" : state_.open ? "kept current" : "opened";
    if (wanted || (state_.open && next_.history_complete)) {
      finish(Done::previewed,
             fmt::format("Dry run: the quarantine pull request would be {}. Nothing was written.",
                         verb));
    } else {
      finish(Done::nothing, "The quarantine needs no change.");
    }
  }

  void wind_up() {
    if (!state_.open) return finish(Done::nothing, "The quarantine needs no change.");
    if (!next_.history_complete) {
      return finish(
          Done::unchanged,
          "The history is partial, so the quarantine pull request stays open: " + result_.url);
    }
    state_.ledger.proposed.clear();
    github::edit_pull_request(
        client_, state_.open->number,
        {{"state", "closed"},
         {"body", quarantine::with_ledger(render::closing_body(), state_.ledger)}});
    finish(Done::closed, "Closed the quarantine pull request, since nothing is left to change: " +
                             std::exchange(result_.url, ""));
  }

  bool publish() {
    // The push wipes out the sign that a test was taken out, so that is noted first.
    if (state_.open && state_.unsaved_rejections &&
        !save_body(quarantine::with_ledger(state_.open->body, state_.ledger))) {
      return false;
    }
    const bool stale = !state_.branch || state_.abandoned ||
                       !merges_into(*state_.branch, next_.base_files, next_.files.all, objects_);
    if (stale && !push()) return false;
    keep_issues();
    write_body();
    if (!(state_.open ? update(stale) : open())) return false;
    const bool told = label() + ask_reviewers() > 0;
    return !told || save_body(quarantine::with_ledger(result_.body, state_.ledger));
  }

  bool push() {
    const RollingBranch* branch = state_.branch ? &*state_.branch : nullptr;
    const bool builds_on_head = branch != nullptr && (state_.open || branch->shared);
    const CommitStamp stamp{next_.base.sha, next_.base_files.store_with(next_.files.ours),
                            builds_on_head && branch->shared};
    const std::string tree =
        next_.files.kept.empty() ? stamp.tree : next_.base_files.store_with(next_.files.all);
    std::vector<std::string> parents;
    if (builds_on_head) parents.push_back(branch->head.sha);
    if (next_.stuck_on.empty() && std::ranges::count(parents, next_.base.sha) == 0)
      parents.push_back(next_.base.sha);
    const std::string commit = github::create_commit(
        client_, commit_message(render::quarantine_title(next_.plan), stamp), tree, parents);

    if (branch == nullptr) return github::create_branch(client_, kQuarantineBranch, commit);
    if (github::advance_branch(client_, kQuarantineBranch, commit)) return true;
    if (builds_on_head || github::branch_head(client_, kQuarantineBranch) != branch->head.sha)
      return false;
    // No pull request is open, and the branch holds nothing but our own old proposals.
    github::reset_branch(client_, kQuarantineBranch, commit);
    return true;
  }

  void note_proposal() {
    constexpr std::size_t kMostRemembered = 1000;
    quarantine::Ledger& ledger = state_.ledger;
    std::erase_if(ledger.taken_out, [&](const auto& each) {
      return now_ - each.second >= quarantine::kRejectionLasts;
    });
    while (ledger.taken_out.size() > kMostRemembered)
      ledger.taken_out.erase(ledger.taken_out.begin());
    ledger.proposed.clear();
    std::vector<const quarantine::Item*> unannounced;
    for (const quarantine::Item& item : next_.plan.items) {
      if (item.move == quarantine::Move::stay) continue;
      const std::string& id = item.entry.id;
      ledger.proposed[standing_of(next_.plan.base, id)] = standing_of(next_.plan.list, id);
      // A tracking issue has told the owners already.
      if (!teller_.issues.contains(id)) unannounced.push_back(&item);
    }
    // A mention stays once made: GitHub notifies again if it goes and comes back.
    mention_owners(unannounced, ledger.mentioned);
    std::erase_if(ledger.mentioned, [&](const std::string& owner) {
      return std::ranges::any_of(settings_.reviewers, [&](const std::string& reviewer) {
        return "@" + lowercase(reviewer) == lowercase(owner);
      });
    });
  }

  void write_body() {
    note_proposal();
    quarantine::Ledger fullest = state_.ledger;
    fullest.labels.insert(settings_.labels.begin(), settings_.labels.end());
    fullest.reviewers.insert(settings_.reviewers.begin(), settings_.reviewers.end());
    const std::size_t taken =
        std::min(quarantine::with_ledger("", fullest).size(), render::markdown::kBodyBytes);
    result_.title = render::quarantine_title(next_.plan);
    result_.body =
        render::pull_request_body(next_.plan, teller_,
                                  {.history_complete = next_.history_complete,
                                   .mentions = state_.ledger.mentioned,
                                   .kept_files = next_.files.kept,
                                   .conflicts = next_.stuck_on,
                                   .left_behind = next_.left_behind,
                                   .left_in_commit = state_.branch ? state_.branch->head.sha : "",
                                   .full_report_url = home_ + "/actions",
                                   .max_bytes = render::markdown::kBodyBytes - taken});
  }

  bool save_body(const std::string& body, json::object fields = {}) {
    fields["body"] = body;
    if (github::edit_pull_request(client_, state_.open->number, fields).open) {
      state_.open->body = body;
      return true;
    }
    // It was merged or closed meanwhile, and must go on telling what the maintainer saw.
    github::edit_pull_request(client_, state_.open->number,
                              {{"title", state_.open->title}, {"body", state_.open->body}});
    return false;
  }

  bool update(bool pushed) {
    const std::string body = quarantine::with_ledger(result_.body, state_.ledger);
    const bool reworded = trim(body) != trim(state_.open->body);
    // A title that a person chose lasts until the proposal changes.
    const auto told = quarantine::read_ledger(state_.open->body);
    json::object fields;
    if (!told || told->proposed != state_.ledger.proposed) fields["title"] = result_.title;
    if (reworded && !save_body(body, std::move(fields))) return false;
    if (pushed || reworded) {
      finish(Done::updated, "Updated the quarantine pull request: " + result_.url);
    } else {
      finish(Done::unchanged, "The quarantine pull request is up to date: " + result_.url);
    }
    return true;
  }

  bool open() {
    try {
      state_.open = github::open_pull_request(
          client_, {std::string{kQuarantineBranch}, base_branch_, result_.title,
                    quarantine::with_ledger(result_.body, state_.ledger)});
    } catch (const github::ApiError& error) {
      if (error.status != 403 || !contains(error.message, "not permitted to")) throw;
      throw github::PermissionError{
          fmt::format("This repository does not let GitHub Actions open pull requests. Turn on "
                      "\"Allow GitHub Actions to create "
                      "and approve pull requests\" under Settings > Actions > General, or give the "
                      "step an App's token. The "
                      "changes are pushed to {0}/tree/{1} and you can open the pull request "
                      "yourself at {0}/compare/{2}...{1}?expand=1",
                      home_, kQuarantineBranch, net::url_encode_path(base_branch_)),
          error.status, error.message};
    }
    if (!state_.open) return false;
    result_.url = state_.open->url;
    finish(Done::opened, "Opened the quarantine pull request: " + result_.url);
    return true;
  }

  /// Each label is added once, so that a person can take it off. Returns how many were.
  std::size_t label() {
    std::vector<std::string> labels = settings_.labels;
    std::erase_if(labels,
                  [&](const std::string& name) { return state_.ledger.labels.contains(name); });
    if (labels.empty() || !tolerate("label the pull request", [&] {
          github::add_labels(client_, state_.open->number, labels);
        })) {
      return 0;
    }
    state_.ledger.labels.insert(labels.begin(), labels.end());
    return labels.size();
  }

  /// One request each, since one wrong name would fail them all. Returns how many were asked.
  std::size_t ask_reviewers() {
    std::size_t asked = 0;
    for (const std::string& reviewer : settings_.reviewers) {
      if (state_.ledger.reviewers.contains(reviewer) ||
          lowercase(reviewer) == lowercase(state_.open->author))
        continue;
      if (tolerate(fmt::format("ask {} for a review", reviewer),
                   [&] { github::request_review(client_, state_.open->number, reviewer); })) {
        state_.ledger.reviewers.insert(reviewer);
        ++asked;
      }
    }
    return asked;
  }

  const QuarantineSettings& settings_;
  Timestamp now_;
  github::Client& client_;
  GitObjects& objects_;
  github::Insiders& insiders_;
  std::string base_branch_;
  /// The repository's page.
  std::string home_;
  RollingState state_;
  Proposal next_;
  render::Storyteller teller_;
  QuarantineResult result_;
};

}  // namespace
}  // namespace rolling

QuarantineResult keep_pull_request(const QuarantineJob& job, GitHubSession& session,
                                   std::string_view base_branch) {
  github::Client& client = *session.client;
  const std::string base =
      base_branch.empty() ? json_text(client.get(""), "default_branch") : std::string{base_branch};
  if (base == kQuarantineBranch)
    throw UsageError{fmt::format("The base branch cannot be {} itself.", kQuarantineBranch)};
  GitObjects objects{client};
  github::Insiders insiders{client};
  for (int pass = 0; pass < rolling::kMostPasses; ++pass) {
    if (auto result = rolling::Pass{job, session, base, objects, insiders}.run())
      return std::move(*result);
  }
  throw Error{
      fmt::format("The branch {} or its pull request kept changing while it was being updated. "
                  "Nothing was lost; the next run tries again.",
                  kQuarantineBranch)};
}

}  // namespace flaky::app
