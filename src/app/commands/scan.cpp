#include "app/commands/scan.hpp"

#include "app/common_options.hpp"

namespace flaky::app {

Command scan_command() {
  return {.name = "scan",
          .operands = "INPUT...",
          .summary = "find flaky tests in reports, zips, folders and history files",
          .min_operands = 1,
          .options = concat({policy_options(), limit_options()})};
}

}  // namespace flaky::app
