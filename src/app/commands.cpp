#include "app/commands.hpp"

#include <fmt/format.h>

#include "settings/file.hpp"
#include "settings/from_shell.hpp"
#include "settings/option_keys.hpp"

namespace flaky::app {

Command with_settings(Command command, std::initializer_list<opt::Key> except) {
  std::vector<std::string> switches;
  for (const Option& option : command.options) {
    if (option.value.empty() && find_setting(option.name) != nullptr)
      switches.push_back(option.name);
  }
  command.options.push_back(
      {opt::kSettings, "FILE", "",
       fmt::format("Trust this file in place of {}, or 'none'.", kSettingsPath)});
  for (const std::string& name : switches)
    command.options.push_back(
        {"no-" + name, "", "", "Turn this off, even if the settings file turns it on."});
  command.run = [run = std::move(command.run), switches, except = std::vector(except)](
                    Options options, const Context& context) {
    for (const std::string& name : switches) {
      if (options.given({"no-" + name})) options.set(name, "false");
    }
    read_shell_settings(options, context, except);
    return run(options, context);
  };
  return command;
}

}  // namespace flaky::app
