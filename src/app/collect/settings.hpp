#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "app/options.hpp"
#include "model/time.hpp"
#include "support/limits.hpp"

namespace flaky::app {

/// `keep-days`.
OptionList keep_option();
Days read_keep(const Options& options);

/// That, `artifacts`, `history-branch` and `request-budget`: what the Action shares with `fetch`.
OptionList artifact_options(std::uint64_t request_budget);
/// Those, with `variant` and `matrix`. In action.yml, these two both
/// default to `${{ toJSON(matrix) }}`; the second still tells the shard when the first is set.
OptionList collect_options();

/// This job's place in the matrix.
struct Leg {
  std::string variant;
  std::string shard;
};

/// From a matrix as `toJSON` writes it. Any other text is the variant itself.
Leg leg_of(std::string_view matrix);

struct CollectSettings {
  Leg leg;
  std::vector<std::string> artifact_patterns;
  std::string history_branch;
  /// The most requests that one step spends on filling in the history.
  std::uint64_t request_budget = 0;
  Days window{};
  Days keep{};
  Limits limits;
};

/// Also reads the limits and, where the command has it, `window-days`.
CollectSettings read_collect_settings(const Options& options);

}  // namespace flaky::app
