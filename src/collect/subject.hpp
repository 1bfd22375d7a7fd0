#pragma once

#include <functional>
#include <string>
#include <vector>

#include "collect/settings.hpp"
#include "model/run.hpp"

namespace flaky::collect {

/// The run whose tests a step judges, and what the step may store of it.
struct Subject {
  /// Without a variant.
  RunInfo run;
  /// Its code is a fork's, or cannot be shown not to be.
  bool fork = false;
  /// As in `RunRecord`.
  bool may_relay_a_fork = false;
  /// The step is part of another run, to which its uploads would belong.
  bool relayed = false;
  /// Others will believe the whole history that the step uploads.
  bool trusted = false;
  /// What a change is to be merged into. Empty for the default branch.
  std::string base_branch;
  /// The commits that the tested code descends from, nearest first. It may cost a request, and
  /// throw an `Error`.
  std::function<std::vector<std::string>()> ancestors = [] { return std::vector<std::string>{}; };
  Leg leg;
  /// The step acts on the whole history, and not only on its own results.
  bool needs_every_run = false;

  [[nodiscard]] bool in_a_matrix() const { return !leg.variant.empty() || !leg.shard.empty(); }
  [[nodiscard]] bool storable() const { return !fork && !may_relay_a_fork; }
};

}  // namespace flaky::collect
