#include "command_line.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/program_options.hpp>
#include <ostream>

#include "commands.hpp"
#include "help.hpp"
#include "support/error.hpp"
#include "support/filesystem.hpp"
#include "support/log.hpp"
#include "support/paths.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky {
namespace {

namespace po = boost::program_options;

std::vector<po::option> parse_arguments(const app::Command& command,
                                        const std::vector<std::string>& arguments,
                                        bool lacks_dashes) {
  po::options_description known;
  known.add_options()("help,h", "")("version", "");
  for (const Option& option : command.options) {
    const std::string name = option.letter != 0 ? option.name + ',' + option.letter : option.name;
    if (option.value.empty()) {
      known.add_options()(name.c_str(), "");
    } else {
      known.add_options()(name.c_str(), po::value<std::string>(), "");
    }
  }
  try {
    return po::command_line_parser{arguments}.options(known).run().options;
  } catch (const po::unknown_option& error) {
    const std::string given = error.get_option_name();
    const std::string name = given.substr(0, given.find('='));
    std::vector<std::string> names{"--help"};
    for (const Option& option : command.options) names.push_back("--" + option.name);
    const std::string nearest = nearest_word(name, names);
    throw UsageError{fmt::format("Bad usage: {}.{}", error.what(),
                                 is_typo_for(name, nearest)
                                     ? fmt::format(" Did you mean '{}'?", nearest)
                                 : lacks_dashes ? " Put '--' before your test command."
                                                : "")};
  } catch (const po::error& error) {
    throw UsageError{fmt::format("Bad usage: {}.", error.what())};
  }
}

ExitCode run_command(const app::Command& command, std::vector<std::string> arguments,
                     const std::string& help, const Context& context) {
  Options options{command.options, Options::Origin::command_line};
  if (const auto dashes = std::ranges::find(arguments, "--");
      command.takes_command && dashes != arguments.end()) {
    options.command.assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  for (const po::option& argument :
       parse_arguments(command, arguments, command.takes_command && options.command.empty())) {
    if (argument.string_key == "help" || argument.string_key == "version") {
      context.out << (argument.string_key == "help" ? help : "flaky-detector " FLAKY_VERSION "\n");
      return ExitCode::ok;
    }
    const std::string value = argument.value.empty() ? "true" : argument.value.front();
    if (argument.string_key.empty()) {
      options.operands.push_back(value);
    } else {
      options.set(argument.string_key, value);
    }
  }
  if (options.operands.size() < command.min_operands ||
      options.operands.size() > command.max_operands ||
      (command.takes_command && options.command.empty())) {
    throw UsageError{usage_line(command)};
  }
  return command.run(options, context);
}

/// A folder named `run` or `init` was an INPUT of `scan` before that was a command. It stays one,
/// unless `--` or an option that `scan` lacks shows otherwise.
bool names_an_input(const app::Command& command, const app::Command& scan,
                    const std::vector<std::string>& arguments) {
  const auto is_the_commands_own = [&](const std::string& argument) {
    const auto names_it = [&](const Option& option) {
      return "--" + option.name == argument.substr(0, argument.find('='));
    };
    return argument == "--" || argument == "--help" || argument == "-h" ||
           (std::ranges::any_of(command.options, names_it) &&
            std::ranges::none_of(scan.options, names_it));
  };
  std::error_code absent;
  return command.yields_to_a_path && fs::exists(command.name, absent) &&
         std::ranges::none_of(arguments, is_the_commands_own);
}

/// Throws where `word` is no input of `scan`, and looks like a command with a slip in it.
void catch_mistyped_command(const std::string& word, const std::vector<app::Command>& commands,
                            bool must_be_one) {
  const std::string nearest = nearest_word(word, transformed(commands, &app::Command::name));
  if (must_be_one || (!word.starts_with('-') && word.find_first_of("./\\") == std::string::npos &&
                      !is_there(word) && is_typo_for(word, nearest)))
    throw UsageError{
        fmt::format("There is no command '{}'. Did you mean '{}'?", clean_line(word), nearest)};
}

}  // namespace

ExitCode run_command_line(std::vector<std::string> arguments, const Context& context) {
  const auto commands = all_commands();
  const bool asks_for_help = !arguments.empty() && arguments.front() == "help" && !is_there("help");
  if (asks_for_help) {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }
  const auto named = arguments.empty()
                         ? commands.end()
                         : std::ranges::find(commands, arguments.front(), &app::Command::name);
  const bool is_shadowed =
      named != commands.end() && names_an_input(*named, commands.front(), arguments);
  const bool is_named = named != commands.end() && !is_shadowed;
  if (is_named) arguments.erase(arguments.begin());
  const app::Command& command = is_named ? *named : commands.front();
  try {
    if (named == commands.end() && !arguments.empty())
      catch_mistyped_command(arguments.front(), commands,
                             !arguments.front().starts_with('-') &&
                                 (asks_for_help || (std::ranges::count(arguments, "--") > 0 &&
                                                    !is_there(arguments.front()))));
    return run_command(command, std::move(arguments),
                       is_named ? command_help(command) : general_help(commands), context);
  } catch (const UsageError& error) {
    log::error(error.what());
    if (!command.options.empty()) {
      log::info(fmt::format("See 'flaky-detector {}--help'.", is_named ? command.name + " " : ""));
    }
    return ExitCode::bad_usage;
  } catch (const std::bad_alloc&) {
    log::error("Out of memory. Give fewer inputs at a time, or lower --max-report-mb.");
  } catch (const std::exception& error) {
    log::error(error.what());
    if (is_shadowed) {
      log::info(fmt::format("'{0}' is a path here, and was scanned. The command is '{0} --'.",
                            named->name));
    }
  }
  return ExitCode::failed;
}

}  // namespace flaky
