#pragma once

#include <string>

#include "setup/suite.hpp"
#include "source/source_tree.hpp"

namespace flaky::setup {

struct Repository {
  /// Its suites are sorted by folder.
  Survey survey;
  /// The one top folder that holds its tests; empty where they are spread.
  std::string tests_root;
  /// The workflows that use one of our actions already.
  std::vector<std::string> our_workflows;
  /// One of those may keep the quarantine.
  bool has_schedule = false;
  /// As those name it, such as "acme/flaky-detector@v1".
  std::string action;
};

/// Reads files, and runs nothing.
Repository survey_repository(source::SourceTree& tree);

}  // namespace flaky::setup
