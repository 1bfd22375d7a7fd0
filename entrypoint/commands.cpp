#include "commands.hpp"

#include "app/commands/action.hpp"
#include "app/commands/classify.hpp"
#include "app/commands/diagnose.hpp"
#include "app/commands/evaluate.hpp"
#include "app/commands/explain.hpp"
#include "app/commands/fetch.hpp"
#include "app/commands/inspect.hpp"
#include "app/commands/merge.hpp"
#include "app/commands/mine.hpp"
#include "app/commands/run.hpp"
#include "app/commands/scan.hpp"
#include "completion.hpp"

namespace flaky {

std::vector<app::Command> all_commands() {
  // clang-format off
  return {
      app::scan_command(),
      app::run_command(),
      app::action_command(),
      app::inspect_command(),
      app::explain_command(),
      app::merge_command(),
      app::fetch_command(),
      app::mine_command(),
      app::diagnose_command(),
      app::classify_command(),
      app::evaluate_command(),
      completion_command(),
  };
  // clang-format on
}

}  // namespace flaky
