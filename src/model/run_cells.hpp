#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/run.hpp"

/// Reads and writes a run's named columns for errors and jobs.
namespace flaky {

/// One error of a failure, in enough detail to tell it from another with the same signature.
/// Redacted and bounded.
struct ErrorDetail {
  /// The error's text, without stack frames, line numbers or a diff's context lines.
  std::string text;
  /// The call stack within the test's own file, innermost first. It lists functions, or statements
  /// if the report shows those instead.
  std::string path;
  /// Without folders.
  std::string file;
  /// 0 where it is unknown, or `path` has the statement.
  std::uint32_t line = 0;
  /// The code on that line, where the report or a checkout showed it.
  std::string statement;

  /// The prefix of a line of `text` that gives the error's origin outside the test's file.
  static constexpr std::string_view kOrigin = "in: ";

  [[nodiscard]] bool says_nothing() const { return text.empty() && file.empty(); }
  [[nodiscard]] bool has_place() const;
};

Cell cell_of(TestIndex test, const ErrorDetail& error);
ErrorDetail error_in(std::string_view key, std::string_view value);

/// Returns the errors of every attempt; none if the run was stored without details.
std::vector<ErrorDetail> errors_of(const Run& run, TestIndex test);

// The jobs of one run and variant merge into one `Run`, which records each job's tests.

/// What tells apart the calls of one reusable workflow, whose jobs have the same names.
struct JobCall {
  /// Differs in every run and attempt. Empty when unknown.
  std::string id;
  /// The job that made the call. Empty where there is none, or it is unknown.
  std::string caller;
};

/// The tests that one job or shard ran or skipped. It points into its run.
struct JobPart {
  std::string_view job;
  std::string_view shard;
  std::string_view caller;
  const std::vector<TestIndex>* tests = nullptr;

  /// Linear in the number of tests.
  [[nodiscard]] bool has(TestIndex test) const;
  /// True if the job names match, unless their callers are known to differ.
  [[nodiscard]] bool may_be_job_of(const JobPart& other) const;
};

/// Records that all of `run` is the work of `run.info.job`, if that is known.
void note_job(Run& run, const JobCall& call = {});

/// Empty if the run has no job records, as in release 1.0.0. In old runs, `tests` is null.
std::vector<JobPart> reporting_jobs(const Run& run);

/// Like `reporting_jobs`, but only the jobs whose `tests` are not null.
std::vector<JobPart> job_parts(const Run& run);

/// The jobs in which a test failed or was retried. Each lists only those tests.
std::vector<JobPart> jobs_with_incidents(const Run& run);
std::vector<JobPart> jobs_with_incident_of(const Run& run, TestIndex test);

}  // namespace flaky
