#include "quarantine/tracking.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

namespace flaky::quarantine {
namespace {

using IssueAction = IssueStep::Action;

/// A test needs a tracking issue if it flakes and nobody has opened an issue for it.
bool needs_issue(const Item& item, const Evidence& evidence) {
  return !item.leaves() &&
         (item.move == Move::add || evidence.status_of(item.test) == Status::flaky) &&
         std::ranges::none_of(evidence.notes_of(item.test).reports, &LinkedReport::open_issue);
}

/// Updates the issues' test ids for renames.
std::vector<KnownIssue> with_present_ids(std::vector<KnownIssue> issues, const Plan& plan,
                                         const Evidence& evidence) {
  std::map<std::string, std::string> present;
  for (const Rename& rename : evidence.findings().renames)
    present[short_digest(rename.from)] = short_digest(rename.now);
  // A listed test that now has an old id keeps its own issue, unless its entry was renamed.
  for (const Item& item : plan.items) {
    if (item.move != Move::add) present.erase(short_digest(item.entry.id));
  }
  for (const Item& item : plan.items) {
    if (!item.former_id.empty())
      present[short_digest(item.former_id)] = short_digest(item.entry.id);
  }
  std::set<std::string> tracked;
  for (const KnownIssue& issue : issues)
    tracked.insert(issue.hidden.tests.begin(), issue.hidden.tests.end());
  for (KnownIssue& issue : issues) {
    for (const std::string& test : std::exchange(issue.hidden.tests, {})) {
      const auto now = present.find(test);
      const bool follows = now != present.end() && tracked.insert(now->second).second;
      issue.hidden.tests.insert(follows ? now->second : test);
    }
  }
  return issues;
}

std::vector<IssueStep> assign_tests(const Plan& plan, const Evidence& evidence,
                                    const std::vector<KnownIssue>& issues) {
  std::vector<IssueStep> steps;
  std::map<std::string, std::size_t> by_test;
  for (const KnownIssue& issue : issues) {
    for (const std::string& test : issue.hidden.tests) by_test.emplace(test, steps.size());
    steps.push_back({IssueAction::update, issue});
  }
  std::map<const FailureGroup*, std::size_t> by_group;
  std::vector<const Item*> newcomers;
  for (const Item& item : plan.items) {
    const auto known = by_test.find(short_digest(item.entry.id));
    if (known == by_test.end()) {
      if (needs_issue(item, evidence)) newcomers.push_back(&item);
      continue;
    }
    steps[known->second].items.push_back(&item);
    if (!steps[known->second].issue.closed_at)
      by_group.emplace(evidence.group_of(item.test), known->second);
  }
  for (const Item* item : newcomers) {
    const FailureGroup* group = evidence.group_of(item->test);
    if (group == nullptr || !by_group.contains(group)) {
      by_group[group] = steps.size();
      steps.push_back({IssueAction::create});
    }
    IssueStep& step = steps[by_group[group]];
    step.items.push_back(item);
    step.issue.hidden.tests.insert(short_digest(item->entry.id));
  }
  return steps;
}

/// A person may close an issue with a fix, long before the release. Only a later flake reopens it.
bool should_reopen(const IssueStep& step, const Evidence& evidence) {
  if (step.issue.hidden.closed_by_us) return !step.items.empty();
  return !step.issue.dismissed && std::ranges::any_of(step.items, [&](const Item* item) {
    return !evidence.watch(item->entry, *step.issue.closed_at).flakes.empty();
  });
}

}  // namespace

std::vector<IssueStep> plan_issues(const Plan& plan, const Evidence& evidence,
                                   const std::vector<KnownIssue>& issues, bool history_complete) {
  std::set<std::string> still_failing;
  for (const LeftOut& test : plan.left_out) {
    if (test.why != LeftOut::Why::gone) still_failing.insert(short_digest(test.id));
  }
  std::vector<IssueStep> steps;
  for (IssueStep& step : assign_tests(plan, evidence, with_present_ids(issues, plan, evidence))) {
    if (step.issue.closed_at) {
      if (!should_reopen(step, evidence)) continue;
      step.action = IssueAction::reopen;
    } else if (step.items.empty()) {
      const bool needed = std::ranges::any_of(
          step.issue.hidden.tests,
          [&](const std::string& test) { return still_failing.contains(test); });
      // If we closed the issue and it is open again, a person reopened it.
      if (needed || !history_complete || step.issue.hidden.closed_by_us) continue;
      step.action = IssueAction::close;
    }
    step.issue.hidden.closed_by_us = step.action == IssueAction::close;
    steps.push_back(std::move(step));
  }
  return steps;
}

}  // namespace flaky::quarantine
