#pragma once

#include <string>
#include <utility>
#include <vector>

namespace flaky::setup {

/// A step of a workflow: an action with its inputs, or else a shell command.
struct WorkflowStep {
  std::string uses;
  std::vector<std::pair<std::string, std::string>> with;
  std::string run;
  /// Where `run` starts; empty for the root.
  std::string folder;
};

/// Tests that one command runs.
struct Suite {
  /// As `--runner` names it.
  std::string runner;
  /// Where the command starts; empty for the root.
  std::string folder;
  std::string command;
  /// Between the checkout and the command.
  std::vector<WorkflowStep> steps;
};

/// What a repository's files tell of its tests.
struct Survey {
  std::vector<Suite> suites;
  /// What its owner should know or decide, as sentences.
  std::vector<std::string> notes;
};

}  // namespace flaky::setup
