#pragma once

#include <string>

namespace flaky::publish {

/// What tells one step from the others that report on a change.
struct LegIdentity {
  /// The path of the workflow's file.
  std::string workflow;
  std::string job;
  std::string step;
  std::string variant;
  std::string shard;
  /// The job's matrix values, in any form that stays the same.
  std::string matrix;
  /// The step reports on another workflow's run, so its own job means nothing to a reader.
  bool relayed = false;

  /// The same for this step in every run, and different for every other step. Comments store it.
  [[nodiscard]] std::string key() const;
  /// For people, such as "ci / test (windows, shard 2)".
  [[nodiscard]] std::string label() const;
};

}  // namespace flaky::publish
