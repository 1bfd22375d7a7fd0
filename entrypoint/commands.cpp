#include "commands.hpp"

#include "app/commands/scan.hpp"

namespace flaky {

std::vector<app::Command> all_commands() {
  return {
      app::scan_command(),
  };
}

}  // namespace flaky
