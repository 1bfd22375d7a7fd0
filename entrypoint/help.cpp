#include "help.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "support/text.hpp"

namespace flaky {
namespace {

constexpr std::size_t kHelpColumn = 30;
constexpr std::size_t kHelpWidth = 100;

std::string help_row(const std::string& term, const std::string& description) {
  std::string rows;
  std::string row = "  " + term + " ";
  const auto next_row = [&] {
    rows.append(row, 0, row.find_last_not_of(' ') + 1) += '\n';
    row.clear();
  };
  if (row.size() >= kHelpColumn) next_row();
  for (const auto word : split(description, ' ')) {
    if (row.size() + word.size() > kHelpWidth) next_row();
    if (row.size() < kHelpColumn) row.resize(kHelpColumn, ' ');
    row.append(word) += ' ';
  }
  next_row();
  return rows;
}

std::string option_rows(const OptionList& options) {
  std::string rows;
  for (const Option& option : options) {
    std::string term = option.letter != 0 ? fmt::format("-{}, ", option.letter) : "";
    term += "--" + option.name;
    const std::string choices = join(option.choices, "|");
    const bool choices_fit = choices.size() < kHelpWidth / 2;
    if (!option.value.empty())
      term += " " + (choices.empty() || !choices_fit ? option.value : choices);
    std::string description = option.help;
    if (!choices_fit) description += " One of " + join(option.choices, ", ") + ".";
    if (option.repeatable) description += " May be repeated.";
    if (!option.value.empty() && !option.fallback.empty()) {
      description += " [default: " + replace_all(option.fallback, "\n", " ") + "]";
    }
    rows += help_row(term, description);
  }
  return rows;
}

}  // namespace

std::string usage_line(const app::Command& command) {
  return fmt::format("Usage: flaky-detector {}{}{}{}{}", command.name,
                     command.operands.empty() ? "" : " ", command.operands,
                     command.options.empty() ? "" : " [OPTION]...",
                     command.takes_command ? " -- COMMAND..." : "");
}

std::string command_help(const app::Command& command) {
  OptionList usual;
  OptionList others = command.options;
  for (const std::string& name : command.usual_options) {
    const auto option = std::ranges::find(others, name, &Option::name);
    if (option == others.end()) throw std::logic_error{command.name + " has no option " + name};
    usual.push_back(*option);
    others.erase(option);
  }
  std::string help = fmt::format("{}: {}.\n\n", command.name, command.summary);
  if (!command.example.empty())
    help += fmt::format("Example: flaky-detector {} {}\n", command.name, command.example);
  help += usage_line(command) + "\n";
  if (!usual.empty()) help += "\nUsual options:\n" + option_rows(usual);
  if (!others.empty())
    help +=
        fmt::format("\n{}:\n{}", usual.empty() ? "Options" : "Other options", option_rows(others));
  return help;
}

std::string general_help(const std::vector<app::Command>& commands) {
  std::string rows;
  std::string_view task;
  std::vector<std::string> others;
  for (const app::Command& command : commands) {
    if (command.task.empty()) {
      others.push_back(command.name);
      continue;
    }
    if (std::exchange(task, command.task) != command.task) rows += command.task + ":\n";
    rows += fmt::format("  {:<11}{}\n", command.name, command.summary);
  }
  return fmt::format(
      "Usage: flaky-detector COMMAND [ARGUMENT]... [OPTION]...\n\n"
      "{}Also: {}.\n\n"
      "'flaky-detector help COMMAND' gives an example and the options. With no\n"
      "COMMAND, the arguments are those of {}. --version prints the version.\n"
      "Exit status: 0 done; 1 the work could not be done; 2 bad usage; 3 the gate\n"
      "failed, or what was asked for was not found or not proved.\n",
      rows, join(others, ", "), commands.front().name);
}

}  // namespace flaky
