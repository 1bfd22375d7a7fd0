#pragma once

#include <functional>
#include <limits>
#include <string>

#include "settings/options.hpp"

namespace flaky::app {

inline constexpr std::size_t kAnyNumber = std::numeric_limits<std::size_t>::max();

struct Command {
  std::string name;
  /// As the help shows them, such as "TEST INPUT...".
  std::string operands;
  std::string summary;
  std::size_t min_operands = 0;
  std::size_t max_operands = kAnyNumber;
  /// The user's test command follows, after `--`.
  bool takes_command = false;
  /// For compatibility, if a path has this command's name, the word is read as an INPUT of `scan`.
  bool yields_to_a_path = false;
  /// The heading that `--help` lists it under; empty for those that few people need.
  std::string task;
  /// Shown first in the help: an example's arguments, and the names of the most used options.
  std::string example;
  std::vector<std::string> usual_options;
  OptionList options;
  std::function<ExitCode(const Options&, const Context&)> run;
};

/// Adds `--settings`, and has the file read before the command runs. `except` are options whose
/// names mean something else to this command.
Command with_settings(Command command, std::initializer_list<opt::Key> except = {});

// Each is in a file of its own in commands/.
Command action_command();
Command classify_command();
Command diagnose_command();
Command digest_command();
Command evaluate_command();
Command explain_command();
Command fetch_command();
Command hunt_command();
/// `released_from` is the OWNER/REPO that holds this build's actions; empty if that is not known.
Command init_command(const std::string& released_from);
Command inspect_command();
Command merge_command();
Command mine_command();
Command reproduce_command();
Command run_command();
Command scan_command();
Command verify_command();
Command bisect_command();
Command fix_command();

}  // namespace flaky::app
