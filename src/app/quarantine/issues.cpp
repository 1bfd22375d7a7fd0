#include "app/quarantine/issues.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include "quarantine/tracking.hpp"
#include "render/markdown.hpp"
#include "render/quarantine/issue.hpp"
#include "source/codeowners.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace tracking_issues {
namespace {

using quarantine::IssueStep;

constexpr std::string_view kLabel = "flaky-test";
/// GitHub limits how fast content is made, and the quota is shared. The next job goes on.
constexpr int kMostNewIssues = 25;
constexpr int kMostUpdates = 100;

void close_issue(github::Client& client, const github::Issue& issue,
                 const quarantine::Ledger& ledger) {
  const std::string body = std::string{trim(issue.body)} + render::issue_closing_note();
  github::edit_issue(client, issue.number,
                     {{"state", "closed"},
                      {"state_reason", "completed"},
                      {"body", quarantine::with_ledger(body, ledger)}});
}

std::string body_for(IssueStep& step, const std::set<std::string>& told,
                     const quarantine::Plan& plan, const render::Storyteller& teller) {
  constexpr std::size_t kRoomToClose = 300;
  std::set<std::string> mentioned = step.issue.ledger.mentioned;
  mention_owners(step.items, mentioned);
  std::ranges::set_difference(
      mentioned, told,
      std::inserter(step.issue.ledger.mentioned, step.issue.ledger.mentioned.end()));
  const std::size_t taken = quarantine::with_ledger("", step.issue.ledger).size() + kRoomToClose;
  const std::size_t room =
      render::markdown::kBodyBytes - std::min(taken, render::markdown::kBodyBytes);
  return quarantine::with_ledger(render::issue_body(step, plan, teller, room), step.issue.ledger);
}

}  // namespace
}  // namespace tracking_issues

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

void keep_tracking_issues(github::Client& client, github::Insiders& insiders,
                          const quarantine::Plan& plan, bool history_complete,
                          const std::set<std::string>& told, render::Storyteller& teller) {
  using namespace tracking_issues;
  std::map<std::int64_t, github::Issue> found;
  std::vector<quarantine::KnownIssue> known;
  for (const github::Issue& issue : github::issues_to_track(client, kLabel)) {
    const auto ledger = quarantine::read_ledger(issue.body);
    if (!ledger || ledger->tests.empty() || !insiders.wrote(issue)) continue;
    known.push_back(
        {.number = issue.number,
         .closed_at =
             issue.open ? std::nullopt : std::optional{issue.closed_at.value_or(Timestamp::max())},
         .dismissed = issue.state_reason == "not_planned" || issue.state_reason == "duplicate",
         .ledger = *ledger});
    found[issue.number] = issue;
  }

  const render::Storyteller in_issues{teller.evidence, teller.files_url};
  int opened = 0;
  int updated = 0;
  for (IssueStep& step : quarantine::plan_issues(plan, teller.evidence, known, history_complete)) {
    std::int64_t number = step.issue.number;
    if (step.action == IssueStep::Action::close) {
      close_issue(client, found.at(number), step.issue.ledger);
      continue;
    }
    const std::string body = body_for(step, told, plan, in_issues);
    if (step.action == IssueStep::Action::create) {
      if (++opened > kMostNewIssues) continue;
      number = github::open_issue(client, render::issue_title(step), body, kLabel).number;
    } else if (step.action == IssueStep::Action::reopen) {
      github::edit_issue(client, number, {{"state", "open"}, {"body", body}});
    } else if (trim(body) != trim(found.at(number).body) && ++updated <= kMostUpdates) {
      const std::string& title = found.at(number).title;
      const bool retitled = !title.starts_with("Flaky test");
      github::edit_issue(client, number,
                         {{"title", retitled ? title : render::issue_title(step)}, {"body", body}});
    }
    for (const quarantine::Item* item : step.items) teller.issues[item->entry.id] = number;
  }
}

}  // namespace flaky::app
