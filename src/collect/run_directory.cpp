#include "collect/run_directory.hpp"

#include <algorithm>
#include <utility>

#include "support/text.hpp"

namespace flaky::collect {
namespace {

/// Fills the gaps in a run's record from its artifact's record.
RunRecord completed(RunRecord run, const Artifact& artifact) {
  run.id = artifact.run_id;
  if (run.branch.empty()) run.branch = artifact.branch;
  if (run.head_commit.empty()) run.head_commit = artifact.head_commit;
  if (!run.fork || artifact.fork == true) run.fork = artifact.fork;
  return run;
}

}  // namespace

RunDirectory::RunDirectory(RunStore& store)
    : store_{store}, default_branch_{store.default_branch()}, pages_{store.list_runs()} {}

RunDirectory::Entry& RunDirectory::entry(std::int64_t id) {
  const std::lock_guard lock{mutex_};
  return entries_[id];
}

void RunDirectory::learn(RunRecord run) {
  Entry& learnt = entry(run.id);
  learnt.asked = true;
  learnt.run = std::move(run);
}

void RunDirectory::list(std::set<std::int64_t> ids, std::uint64_t most_pages) {
  std::erase_if(ids, [&](std::int64_t id) { return entry(id).asked; });
  // A page with no wanted run is a wasted request. Allow one for every two runs, so that the cost
  // stays near that of asking for each run even if the wanted ones lie far back.
  std::size_t wasted = 0;
  for (; most_pages > 0 && ids.size() > 2 * wasted + 1 && !all_listed_; --most_pages) {
    const std::size_t missing = ids.size();
    try {
      Page<RunRecord> page = pages_();
      all_listed_ = page.last;
      for (RunRecord& run : page.items) {
        ids.erase(run.id);
        learn(std::move(run));
      }
    } catch (const Error&) {
      return;  // The list only saves requests. Asking for each run will show what is wrong.
    }
    wasted += ids.size() == missing ? 1 : 0;
  }
}

std::optional<RunRecord> RunDirectory::known(std::int64_t id) {
  Entry& found = entry(id);
  const std::lock_guard lock{found.mutex};
  return found.run;
}

std::optional<RunRecord> RunDirectory::find(std::int64_t id) {
  Entry& found = entry(id);
  const std::lock_guard lock{found.mutex};
  if (!found.asked) found.run = store_.find_run(id);
  found.asked = true;
  return found.run;
}

bool RunDirectory::vouched(const Candidate& candidate) const {
  return trusted_run_ && candidate.attempt != 0 &&
         std::to_string(candidate.artifact.run_id) == trusted_run_->id;
}

std::uint64_t RunDirectory::cost_of(const Candidate& candidate) {
  if (vouched(candidate)) return 0;
  const auto run = known(candidate.artifact.run_id);
  if (!run) return 1;
  const bool certain = candidate.attempt != 0 || candidate.artifact.created_at >= run->started_at;
  return certain || run->attempt <= 2 ? 0 : run->attempt - 2;
}

std::uint32_t RunDirectory::attempt_by_time(const RunRecord& run, Timestamp created_at) {
  if (!run.started_at || created_at >= *run.started_at) return run.attempt;
  Entry& found = entry(run.id);
  const std::lock_guard lock{found.mutex};
  for (std::uint32_t attempt = run.attempt - 1; attempt > 1; --attempt) {
    if (!found.starts.contains(attempt)) {
      found.starts.emplace(attempt, store_.attempt_start(run.id, attempt));
    }
    if (const auto start = found.starts[attempt]; start && created_at >= *start) return attempt;
  }
  return 1;
}

std::uint32_t RunDirectory::attempt_of(const Candidate& candidate, const RunRecord& run) {
  if (candidate.attempt != 0) return candidate.attempt;
  const auto& created_at = candidate.artifact.created_at;
  const std::uint32_t by_time = created_at ? attempt_by_time(run, *created_at) : run.attempt;
  // An attempt uploads a name only once, so the repeats limit the attempt whatever the times say.
  const std::uint32_t later = candidate.repeats - candidate.repeat;
  return std::clamp(by_time, candidate.repeat, std::max(run.attempt, candidate.repeats) - later);
}

RunInfo RunDirectory::at_attempt(RunInfo info, std::uint32_t attempt) {
  info.attempt = attempt;
  Entry& found = entry(parse_integer(info.id).value_or(0));
  const std::lock_guard lock{found.mutex};
  const bool was_rerun = attempt > 1 || (found.run && found.run->attempt > 1);
  info.url = store_.run_url(info.id, was_rerun ? std::optional{attempt} : std::nullopt);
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

Provenance RunDirectory::trace(const Candidate& candidate) {
  if (vouched(candidate)) return {Trust::own_results, trace_within(*trusted_run_, candidate)};
  const Artifact& artifact = candidate.artifact;
  const auto run = completed(find(artifact.run_id).value_or(RunRecord{}), artifact);
  const Trust trust = store_.trust_in(run);
  if (trust == Trust::nothing) return {.unverifiable = !run.fork.has_value()};
  RunInfo info{.id = std::to_string(run.id),
               .workflow = run.workflow,
               .branch = run.branch,
               .pull_request = run.pull_request,
               .event = run.event,
               .started_at = artifact.created_at.value_or(Timestamp{}),
               .time_source = artifact.created_at ? TimeSource::metadata : TimeSource::name_order};
  // If the store does not name the event, assume that a run on another branch is a pull request's,
  // which tests a merge commit.
  const bool tests_a_merge =
      run.event.name.empty() ? run.branch != default_branch_ : run.event.is_about_a_pull_request();
  (tests_a_merge ? info.head_commit : info.commit) = run.head_commit;
  return {trust, at_attempt(std::move(info), attempt_of(candidate, run))};
}

RunInfo RunDirectory::trace_within(const RunInfo& subject, const Candidate& candidate) {
  const std::int64_t id = candidate.artifact.run_id;
  const RunRecord as_told{.id = id, .attempt = subject.attempt};
  const auto run = subject.attempt > 1 && candidate.attempt == 0 ? find(id) : known(id);
  RunInfo info = subject;
  info.job.clear();
  info.started_at =
      std::min(info.started_at, candidate.artifact.created_at.value_or(info.started_at));
  return at_attempt(std::move(info), attempt_of(candidate, run.value_or(as_told)));
}

bool RunDirectory::may_be_whole_history(const Candidate& candidate) const {
  const Artifact& artifact = candidate.artifact;
  return candidate.kind == Candidate::Kind::history && artifact.fork != true &&
         (artifact.branch.empty() || artifact.branch == default_branch_);
}

}  // namespace flaky::collect
