#pragma once

#include <vector>

#include "judge/subject.hpp"

/// Jobs with no matrix share a lane, and each is held to its own part of it.
namespace flaky::judge {

/// The latest of `runs_to_compare`, each cut down to what the subject's job ran there or, with
/// `own_shard`, its shard. They have no errors or other cells.
std::vector<Run> own_jobs_runs(const Records& records, const Subject& subject, bool own_shard);

/// The test's record, less what other jobs did with it where several run it. `own_number` is the
/// test's in the subject's tables.
Record own_jobs_record(const Records& records, const Subject& subject, TestIndex test,
                       TestIndex own_number);

}  // namespace flaky::judge
