#include "judge/own_job.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "model/jobs.hpp"
#include "support/flat_tables.hpp"

namespace flaky::judge {
namespace {
namespace own_job {

/// With no job where the subject is, or may be, the work of several.
JobPart job_of(const Run& run) {
  const std::vector<JobPart> parts = job_parts(run);
  if (run.info.job.empty() || parts.size() > 1) return {};
  return parts.empty() ? JobPart{.job = run.info.job} : parts.front();
}

TestSet set_of(const JobPart& part) {
  std::vector<TestIndex> tests = *part.tests;
  std::erase(tests, kNoTest);
  return TestSet::of(tests);
}

Run cut_down(const Run& run, const TestSet& tests) {
  Run part{.info = run.info,
           .ran = run.ran.intersected(tests),
           .skipped = run.skipped.intersected(tests),
           .replayed = run.replayed.intersected(tests),
           .shards = run.shards,
           .damaged = run.damaged};
  std::ranges::copy_if(run.incidents, std::back_inserter(part.incidents),
                       [&](const Incident& one) { return tests.contains(one.test); });
  return part;
}

/// The subject's tests, by the history's numbers.
TestSet subjects_tests(const History& history, const Subject& subject) {
  IdSet ids(subject.tables.tests.size());
  subject.run.ran.united(subject.run.skipped).for_each([&](TestIndex test) {
    ids.insert(subject.tables.tests[test].id);
  });
  std::vector<TestIndex> tests;
  for (TestIndex test = 0; test < history.tests.size(); ++test) {
    if (ids.contains(history.tests[test].id)) tests.push_back(test);
  }
  return TestSet::of(tests);
}

/// Picks the subject's own part of runs that tell their jobs.
struct Picker {
  /// Nothing for any job: one that was renamed is known by its tests.
  std::optional<JobPart> job;
  /// Nothing for all the job's shards.
  std::optional<std::string_view> shard;
  TestSet own_tests;

  [[nodiscard]] std::optional<Run> part_of(const Run& run) const {
    // Each call of a reusable workflow has such a job. Of those that name no caller, ours is the
    // one most like the subject.
    std::map<std::string_view, TestSet> by_shard;
    const auto likeness = [&](const TestSet& tests) {
      return std::pair{tests.intersected(own_tests).size(),
                       -static_cast<std::int64_t>(tests.size())};
    };
    for (const JobPart& part : job_parts(run)) {
      if ((job && !part.may_be_job_of(*job)) || part.shard != shard.value_or(part.shard)) continue;
      const TestSet tests = set_of(part);
      TestSet& kept = by_shard.try_emplace(part.shard, tests).first->second;
      if (likeness(tests) > likeness(kept)) kept = tests;
    }
    TestSet all;
    for (const auto& [label, tests] : by_shard) all = all.united(tests);
    // A shard's tests may all be others than before.
    if (shard && job ? all.empty() : all.intersected(own_tests).empty()) return std::nullopt;
    Run part = cut_down(run, all);
    part.shards.clear();
    for (const auto& [label, tests] : by_shard) {
      if (!label.empty())
        part.shards.emplace(label, tests.intersected(part.ran.united(part.replayed)).size());
    }
    return part;
  }
};

/// What jobs ran that share no test with the subject.
TestSet tests_of_other_jobs(const Records& records, const Subject& subject,
                            const TestSet& own_tests) {
  const Lane* lane = records.runs.find_lane(subject.run.info);
  TestSet others;
  for (Slot slot = lane->slots.begin; slot < lane->slots.end; ++slot) {
    for (const JobPart& part : job_parts(records.run_at(slot))) {
      if (part.job == subject.run.info.job) continue;
      const TestSet tests = set_of(part);
      if (tests.intersected(own_tests).empty()) others = others.united(tests);
    }
  }
  return others;
}

/// At the same time, or in turns. A job that was renamed, or a test that moved, changes only once.
bool several_jobs_run(const Records& records, const Lane& lane, TestIndex test) {
  std::set<std::string_view> on_default;
  std::string_view last;
  for (Slot slot = lane.slots.end; slot-- > lane.slots.begin;) {
    std::vector<JobPart> parts = job_parts(records.run_at(slot));
    std::erase_if(parts, [&](const JobPart& part) { return !part.has(test); });
    if (parts.size() > 1) return true;
    if (parts.empty() || records.runs[slot].change != kDefaultBranch) continue;
    const std::string_view job = parts.front().job;
    if (std::exchange(last, job) != job && !on_default.insert(job).second) return true;
  }
  return false;
}

}  // namespace own_job
}  // namespace

std::vector<Run> own_jobs_runs(const Records& records, const Subject& subject, bool own_shard) {
  const std::vector<const Run*> runs = runs_to_compare(records, subject);
  std::vector<Run> parts;
  if (runs.empty()) return parts;
  TestSet others;
  if (const JobPart own = own_job::job_of(subject.run); !own.job.empty()) {
    own_job::Picker picker{.own_tests = own_job::subjects_tests(records.history, subject)};
    if (own_shard && !subject.run.shards.empty()) picker.shard = subject.run.shards.begin()->first;
    for (const std::optional<JobPart>& job : {std::optional{own}, std::optional<JobPart>{}}) {
      picker.job = job;
      for (const Run* run : runs) {
        if (auto part = picker.part_of(*run)) parts.push_back(std::move(*part));
      }
      if (!parts.empty()) return parts;
    }
    others = own_job::tests_of_other_jobs(records, subject, picker.own_tests);
  }
  for (const Run* run : runs) {
    parts.push_back({.info = run->info,
                     .ran = others.empty() ? run->ran : run->ran.without(others),
                     .skipped = run->skipped,
                     .replayed = run->replayed.without(others),
                     .incidents = run->incidents,
                     .shards = run->shards,
                     .damaged = run->damaged});
  }
  return parts;
}

Record own_jobs_record(const Records& records, const Subject& subject, TestIndex test,
                       TestIndex own_number) {
  Record record = records.of_every_job(test);
  const Lane* lane = records.runs.find_lane(subject.run.info);
  if (lane == nullptr) return record;
  std::vector<JobPart> own = jobs_troubled_by(subject.run, own_number);
  if (own.empty() && !subject.run.info.job.empty()) own.push_back({.job = subject.run.info.job});
  const auto is_another_jobs = [&](const Trouble& trouble) {
    if (&records.runs.lane_of(trouble.slot) != lane) return false;
    const std::vector<JobPart> theirs = jobs_troubled_by(records.run_at(trouble.slot), test);
    return !theirs.empty() && std::ranges::any_of(own, [&](const JobPart& job) {
      return std::ranges::none_of(theirs,
                                  [&](const JobPart& one) { return one.may_be_job_of(job); });
    });
  };
  std::vector<Slot> absences;
  for (const JobPart& job : own)
    std::ranges::copy(records.absent_jobs.slots_without(*lane, job), std::back_inserter(absences));
  // Searching every job's list of tests costs far more than finding nothing to leave out.
  if (absences.empty() && std::ranges::none_of(record.troubles, is_another_jobs)) return record;
  if (!own_job::several_jobs_run(records, *lane, test)) return record;
  std::erase_if(record.troubles, is_another_jobs);
  record.leave_out_passes(absences);
  return record;
}

}  // namespace flaky::judge
