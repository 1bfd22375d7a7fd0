#pragma once

#include <cstdint>

#include "app/options.hpp"
#include "collect/settings.hpp"

namespace flaky::app {

/// `keep-days`.
OptionList keep_option();
Days read_keep(const Options& options);

/// That, `artifacts`, `history-branch` and `request-budget`: what the Action shares with `fetch`.
OptionList artifact_options(std::uint64_t request_budget);
/// Those, with `variant` and `matrix`. In action.yml, these two both
/// default to `${{ toJSON(matrix) }}`; the second still tells the shard when the first is set.
OptionList collect_options();

/// Also reads the limits and, where the command has it, `window-days`.
collect::Settings read_collect_settings(const Options& options);

collect::Leg read_leg(const Options& options);

}  // namespace flaky::app
