#pragma once

#include <fstream>
#include <future>

#include "app/action/step.hpp"

namespace flaky::app {

/// The step's JSON report. Its list of tests, which may be many megabytes, is written while the
/// step publishes the rest.
class ReportFile {
 public:
  /// Keeps the references. From now on, the tests' verdicts and notes must not change.
  ReportFile(const github::RunnerFiles& files, const Verdicts& verdicts);
  /// Adds the current run and the warnings as they are by now, and sets the output.
  void finish();

 private:
  const github::RunnerFiles& files_;
  const Verdicts& verdicts_;
  std::ofstream file_;
  std::future<void> start_;
};

}  // namespace flaky::app
