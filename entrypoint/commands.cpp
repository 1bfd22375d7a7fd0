#include "commands.hpp"

#include "app/commands/action.hpp"
#include "app/commands/classify.hpp"
#include "app/commands/diagnose.hpp"
#include "app/commands/digest.hpp"
#include "app/commands/evaluate.hpp"
#include "app/commands/explain.hpp"
#include "app/commands/fetch.hpp"
#include "app/commands/hunt.hpp"
#include "app/commands/init.hpp"
#include "app/commands/inspect.hpp"
#include "app/commands/merge.hpp"
#include "app/commands/mine.hpp"
#include "app/commands/reproduce.hpp"
#include "app/commands/run.hpp"
#include "app/commands/scan.hpp"
#include "app/commands/verify.hpp"
#include "app/option_keys.hpp"
#include "app/settings/from_shell.hpp"
#include "completion.hpp"

namespace flaky {

std::vector<app::Command> all_commands() {
  using app::with_settings;
  // clang-format off
  return {
      with_settings(app::scan_command()),
      with_settings(app::run_command()),
      // The settings' budget is for a change's run.
      with_settings(app::hunt_command(), {app::opt::kBudget}),
      with_settings(app::reproduce_command(), {app::opt::kBudget}),
      with_settings(app::verify_command(), {app::opt::kBudget}),
      app::init_command(FLAKY_ACTION_REPOSITORY),
      app::action_command(),
      with_settings(app::inspect_command()),
      with_settings(app::explain_command()),
      with_settings(app::merge_command()),
      with_settings(app::fetch_command()),
      with_settings(app::digest_command()),
      with_settings(app::mine_command()),
      with_settings(app::diagnose_command()),
      with_settings(app::classify_command()),
      with_settings(app::evaluate_command(), {app::opt::kAnswerRepeats}),
      completion_command(),
  };
  // clang-format on
}

}  // namespace flaky
