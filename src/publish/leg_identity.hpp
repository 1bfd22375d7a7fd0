#pragma once

#include <cstdint>
#include <string>
#include <string_view>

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
  /// The calls of one reusable workflow differ only in these. The id is new in every attempt, and 0
  /// when unknown; the caller is mostly unknown.
  std::int64_t job_id = 0;
  std::string caller;

  /// Different for every step of a run. Comments store it.
  [[nodiscard]] std::string key() const;
  /// For people, such as "ci / test (windows, shard 2)".
  [[nodiscard]] std::string label() const;
};

/// The part of a key that is the same for the step in every run, and in every call.
std::string_view lasting_part(std::string_view key);

}  // namespace flaky::publish
