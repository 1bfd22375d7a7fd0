#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace flaky::app {

/// One setting: a flag on the command line, or an input of the Action.
struct Option {
  std::string name;
  /// Its value's name in the help. Empty for a switch.
  std::string value;
  std::string fallback;
  std::string help;
  std::vector<std::string> choices;
  char letter = 0;
  /// May be given several times, or as several lines.
  bool repeatable = false;
};

using OptionList = std::vector<Option>;

OptionList concat(std::initializer_list<OptionList> lists);

/// The values that a front end has read. Wrong ones throw a `UsageError` that names the option.
class Options {
 public:
  enum class Origin : std::uint8_t { command_line, action };

  Options(OptionList known, Origin origin);
  /// A switch takes `true` or `false`.
  void set(std::string_view name, std::string_view value);

  /// Whether this command has the option at all; asking for another one's value is a bug.
  [[nodiscard]] bool has(std::string_view name) const;
  [[nodiscard]] bool given(std::string_view name) const;
  [[nodiscard]] std::string text(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> list(std::string_view name) const;
  [[nodiscard]] bool flag(std::string_view name) const;
  [[nodiscard]] int integer(std::string_view name, int min,
                            int max = std::numeric_limits<int>::max()) const;
  [[nodiscard]] double number(std::string_view name, double min, double max) const;
  /// As in `40s`, `5m` or `1h30m`; a bare number is seconds.
  [[nodiscard]] std::chrono::duration<double> duration(std::string_view name) const;
  /// The option as its user writes it, for messages.
  [[nodiscard]] std::string spelling(std::string_view name) const;

  std::vector<std::string> operands;
  /// What follows `--`, where the command takes one.
  std::vector<std::string> command;

 private:
  [[nodiscard]] const Option& option(std::string_view name) const;

  OptionList known_;
  Origin origin_;
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
};

}  // namespace flaky::app
