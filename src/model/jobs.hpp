#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/run.hpp"

/// The jobs of one run and variant join into one `Run`, which keeps who ran what.
namespace flaky {

/// What tells apart the calls of one reusable workflow, whose jobs have the same names.
struct JobCall {
  /// Differs in every run and attempt. Empty when unknown.
  std::string id;
  /// The job that made the call. Empty where there is none, or it is unknown.
  std::string caller;
};

/// What one job, or one shard of it, ran or skipped. It refers to its run.
struct JobPart {
  std::string_view job;
  std::string_view shard;
  std::string_view caller;
  const std::vector<TestIndex>* tests = nullptr;

  /// Linear in the number of tests.
  [[nodiscard]] bool has(TestIndex test) const;
  /// The same job, unless their callers are known to differ.
  [[nodiscard]] bool may_be_job_of(const JobPart& other) const;
};

/// Records that all of `run` is the work of `run.info.job`, if that is known.
void note_job(Run& run, const JobCall& call = {});

/// None where the run does not tell, as release 1.0.0's do not. Old runs have lost their `tests`.
std::vector<JobPart> reporting_jobs(const Run& run);

/// Those that still have their tests.
std::vector<JobPart> job_parts(const Run& run);

/// The jobs in which a test failed or was retried. Each has only its troubled tests.
std::vector<JobPart> troubled_jobs(const Run& run);
std::vector<JobPart> jobs_troubled_by(const Run& run, TestIndex test);

}  // namespace flaky
