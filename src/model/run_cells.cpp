#include "model/run_cells.hpp"

#include <algorithm>
#include <charconv>

namespace flaky {
namespace {

/// A cell's key is a job, a shard, a caller and a call's id, with line feeds between.
std::vector<JobPart> parts_in(std::span<const Cell> cells) {
  std::vector<JobPart> parts;
  for (const Cell& cell : cells) {
    std::string_view key = cell.key;
    parts.push_back({take_line(key), take_line(key), take_line(key), cell.tests.get()});
  }
  return parts;
}

std::vector<JobPart> with_tests(std::vector<JobPart> parts) {
  std::erase_if(parts, [](const JobPart& part) { return part.tests == nullptr; });
  return parts;
}

}  // namespace

bool ErrorDetail::has_place() const {
  return !file.empty() || text.find('\n' + std::string{kOrigin}) != std::string::npos;
}

Cell cell_of(TestIndex test, const ErrorDetail& error) {
  return {
      .test = test,
      .key = error.path + '\n' + error.file + '\n' + std::to_string(error.line) + '\n' + error.text,
      .value = error.statement};
}

ErrorDetail error_in(std::string_view key, std::string_view value) {
  ErrorDetail error{.statement = std::string{value}};
  error.path = take_line(key);
  error.file = take_line(key);
  const std::string_view line = take_line(key);
  std::from_chars(line.data(), line.data() + line.size(), error.line);
  error.text = key;
  return error;
}

std::vector<ErrorDetail> errors_of(const Run& run, TestIndex test) {
  std::vector<ErrorDetail> errors;
  const std::span<const Cell> cells = run.cells(run_column::kErrors);
  for (auto cell = std::ranges::lower_bound(cells, test, {}, &Cell::test);
       cell != cells.end() && cell->test == test; ++cell)
    errors.push_back(error_in(cell->key, cell->value));
  return errors;
}

bool JobPart::has(TestIndex test) const { return std::ranges::find(*tests, test) != tests->end(); }

bool JobPart::may_be_job_of(const JobPart& other) const {
  return job == other.job && (caller.empty() || other.caller.empty() || caller == other.caller);
}

void note_job(Run& run, const JobCall& call) {
  if (run.info.job.empty()) return;
  const std::string key = run.info.job + "\n" +
                          (run.shards.empty() ? "" : run.shards.begin()->first) + "\n" +
                          call.caller + "\n" + call.id;
  const auto note = [&](const char* column, std::vector<TestIndex> tests) {
    if (tests.empty()) return;
    run.named[column] = {
        {.key = key, .tests = std::make_shared<const std::vector<TestIndex>>(std::move(tests))}};
  };
  note(run_column::kJobTests, run.ran.united(run.skipped).members());
  std::vector<TestIndex> with_incidents(run.incidents.size());
  std::ranges::transform(run.incidents, with_incidents.begin(), &Incident::test);
  note(run_column::kJobIncidents, std::move(with_incidents));
}

std::vector<JobPart> reporting_jobs(const Run& run) {
  return parts_in(run.cells(run_column::kJobTests));
}

std::vector<JobPart> job_parts(const Run& run) { return with_tests(reporting_jobs(run)); }

std::vector<JobPart> jobs_with_incidents(const Run& run) {
  return with_tests(parts_in(run.cells(run_column::kJobIncidents)));
}

std::vector<JobPart> jobs_with_incident_of(const Run& run, TestIndex test) {
  std::vector<JobPart> parts = jobs_with_incidents(run);
  std::erase_if(parts, [&](const JobPart& part) { return !part.has(test); });
  return parts;
}

}  // namespace flaky
