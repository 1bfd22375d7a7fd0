#include "app/collect/provenance.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "support/text.hpp"

namespace flaky::app::collect {
namespace {

/// What the artifact's own record tells fills the gaps in the run's.
github::WorkflowRun completed(github::WorkflowRun run, const github::Artifact& artifact) {
  run.id = artifact.run_id;
  if (run.branch.empty()) run.branch = artifact.branch;
  if (run.head_commit.empty()) run.head_commit = artifact.head_commit;
  if (!run.fork || artifact.fork == true) run.fork = artifact.fork;
  return run;
}

}  // namespace

bool may_relay_a_fork(std::string_view event) {
  return event == "workflow_run" || event == "issue_comment";
}

RunDirectory::RunDirectory(github::Client& client, std::string repository_url,
                           std::string default_branch)
    : client_{client},
      repository_url_{std::move(repository_url)},
      default_branch_{std::move(default_branch)},
      pages_{github::list_runs(client)} {}

RunDirectory::Entry& RunDirectory::entry(std::int64_t id) {
  const std::lock_guard lock{mutex_};
  return entries_[id];
}

void RunDirectory::list(std::set<std::int64_t> ids, std::uint64_t most_pages) {
  std::erase_if(ids, [&](std::int64_t id) { return entry(id).asked; });
  // A page that tells of no wanted run is a wasted request. Wasting at most one for every two runs
  // keeps the cost near that of asking for each, where the wanted ones lie far back.
  std::size_t wasted = 0;
  for (; most_pages > 0 && ids.size() > 2 * wasted + 1 && !pages_.finished(); --most_pages) {
    const std::size_t missing = ids.size();
    try {
      for (github::WorkflowRun& run : github::next_runs(pages_)) {
        ids.erase(run.id);
        Entry& learnt = entry(run.id);
        learnt.asked = true;
        learnt.run = std::move(run);
      }
    } catch (const Error&) {
      return;  // The list only saves requests. Asking for each run will show what is wrong.
    }
    wasted += ids.size() == missing ? 1 : 0;
  }
}

std::optional<github::WorkflowRun> RunDirectory::known(std::int64_t id) {
  Entry& found = entry(id);
  const std::lock_guard lock{found.mutex};
  return found.run;
}

std::optional<github::WorkflowRun> RunDirectory::find(std::int64_t id) {
  Entry& found = entry(id);
  const std::lock_guard lock{found.mutex};
  if (!found.asked) found.run = github::find_run(client_, id);
  found.asked = true;
  return found.run;
}

bool RunDirectory::vouched(const Parcel& parcel) const {
  return vouched_ && parcel.attempt != 0 && std::to_string(parcel.artifact.run_id) == vouched_->id;
}

std::uint64_t RunDirectory::cost_of(const Parcel& parcel) {
  if (vouched(parcel)) return 0;
  const auto run = known(parcel.artifact.run_id);
  if (!run) return 1;
  const bool certain = parcel.attempt != 0 || parcel.artifact.created_at >= run->started_at;
  return certain || run->attempt <= 2 ? 0 : run->attempt - 2;
}

std::uint32_t RunDirectory::attempt_by_time(const github::WorkflowRun& run, Timestamp created_at) {
  if (!run.started_at || created_at >= *run.started_at) return run.attempt;
  Entry& found = entry(run.id);
  const std::lock_guard lock{found.mutex};
  for (std::uint32_t attempt = run.attempt - 1; attempt > 1; --attempt) {
    if (!found.starts.contains(attempt)) {
      found.starts.emplace(attempt, github::attempt_start(client_, run.id, attempt));
    }
    if (const auto start = found.starts[attempt]; start && created_at >= *start) return attempt;
  }
  return 1;
}

std::uint32_t RunDirectory::attempt_of(const Parcel& parcel, const github::WorkflowRun& run) {
  if (parcel.attempt != 0) return parcel.attempt;
  const auto& created_at = parcel.artifact.created_at;
  const std::uint32_t by_time = created_at ? attempt_by_time(run, *created_at) : run.attempt;
  // A name occurs once in an attempt, whatever the clocks say.
  const std::uint32_t later = parcel.repeats - parcel.repeat;
  return std::clamp(by_time, parcel.repeat, std::max(run.attempt, parcel.repeats) - later);
}

RunInfo RunDirectory::at_attempt(RunInfo info, std::uint32_t attempt) {
  info.attempt = attempt;
  info.url = fmt::format("{}/actions/runs/{}", repository_url_, info.id);
  Entry& found = entry(parse_integer(info.id).value_or(0));
  const std::lock_guard lock{found.mutex};
  // The bare address shows the latest attempt.
  if (attempt > 1 || (found.run && found.run->attempt > 1)) {
    info.url += fmt::format("/attempts/{}", attempt);
  }
  if (!found.run) return info;
  std::optional<Timestamp> start;
  if (attempt == found.run->attempt) start = found.run->started_at;
  if (!start && attempt == 1) start = found.run->created_at;
  if (!start && found.starts.contains(attempt)) start = found.starts[attempt];
  if (start) {
    info.started_at = *start;
    info.time_source = TimeSource::metadata;
  }
  return info;
}

Standing RunDirectory::standing_of(const github::WorkflowRun& run) const {
  if (run.fork != false || may_relay_a_fork(run.event)) return Standing::nothing;
  // Such a run belongs to the base, so only its open pull request shows that the head is ours too.
  if (run.event == "pull_request_target" && (!run.pull_request || run.branch == default_branch_)) {
    return Standing::nothing;
  }
  const bool trusted =
      run.event == "push" || run.event == "schedule" || run.event == "workflow_dispatch";
  return trusted && run.branch == default_branch_ ? Standing::whole_history : Standing::own_results;
}

Provenance RunDirectory::trace(const Parcel& parcel) {
  if (vouched(parcel)) return {Standing::own_results, trace_within(*vouched_, parcel)};
  const github::Artifact& artifact = parcel.artifact;
  const auto run = completed(find(artifact.run_id).value_or(github::WorkflowRun{}), artifact);
  const Standing standing = standing_of(run);
  if (standing == Standing::nothing) return {};
  RunInfo info{.id = std::to_string(run.id),
               .workflow = run.workflow,
               .branch = run.branch,
               .pull_request = run.pull_request,
               .event = run.event,
               .started_at = artifact.created_at.value_or(Timestamp{}),
               .time_source = artifact.created_at ? TimeSource::metadata : TimeSource::name_order};
  // Without an event, any other branch's run may be a pull request's, which tests a merge.
  const bool tests_a_merge =
      run.event.empty() ? run.branch != default_branch_ : run.event.starts_with("pull_request");
  (tests_a_merge ? info.head_commit : info.commit) = run.head_commit;
  return {standing, at_attempt(std::move(info), attempt_of(parcel, run))};
}

RunInfo RunDirectory::trace_within(const RunInfo& subject, const Parcel& parcel) {
  const std::int64_t id = parcel.artifact.run_id;
  const github::WorkflowRun as_told{.id = id, .attempt = subject.attempt};
  const auto run = subject.attempt > 1 && parcel.attempt == 0 ? find(id) : known(id);
  RunInfo info = subject;
  info.started_at = std::min(info.started_at, parcel.artifact.created_at.value_or(info.started_at));
  return at_attempt(std::move(info), attempt_of(parcel, run.value_or(as_told)));
}

bool RunDirectory::may_be_whole(const Parcel& parcel) const {
  const github::Artifact& artifact = parcel.artifact;
  return parcel.kind == Parcel::Kind::history && artifact.fork != true &&
         (artifact.branch.empty() || artifact.branch == default_branch_);
}

}  // namespace flaky::app::collect
