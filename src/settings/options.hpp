#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <map>
#include <ostream>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/history.hpp"
#include "model/time.hpp"
#include "support/environment.hpp"

namespace flaky {

enum class ExitCode : std::uint8_t { ok = 0, failed = 1, bad_usage = 2, gate_failed = 3 };

/// The exit status that a shell reports for a signal.
inline ExitCode interrupted_by(int signal) { return static_cast<ExitCode>(128 + signal); }

/// The process's environment, time and output.
struct Context {
  Environment environment;
  Timestamp now;
  std::ostream& out;
  /// `out` is a terminal, and `NO_COLOR` is not set.
  bool colour = false;
};

/// Keys by which options are looked up. A key's type is that of its value.
namespace opt {

struct Key {
  std::string_view name;
  /// So that a key can stand for its name in an `Option`.
  operator std::string() const { return std::string{name}; }
};
struct Text : Key {};
struct Switch : Key {};
/// One value for each line of an input, or for each use of a flag.
struct List : Key {};
/// Commas separate values too.
struct CommaList : Key {};
/// As in `40s`, `5m` or `1h30m`; a bare number is seconds.
struct Duration : Key {};
struct Integer : Key {
  int min = 0;
  int max = std::numeric_limits<int>::max();
};
struct Number : Key {
  double min = 0;
  double max = 0;
};

template <class Value, std::size_t Count>
struct Choice : Key {
  std::array<std::pair<std::string_view, Value>, Count> meanings;

  [[nodiscard]] std::vector<std::string> words() const {
    std::vector<std::string> all;
    all.reserve(Count);
    for (const auto& [word, value] : meanings) all.emplace_back(word);
    return all;
  }
};

template <class Value, std::size_t Count>
constexpr Choice<Value, Count> choice(std::string_view name,
                                      const std::pair<std::string_view, Value> (&meanings)[Count]) {
  return {{name}, std::to_array(meanings)};
}

}  // namespace opt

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

/// How the settings file was applied.
struct SettingsUse {
  /// Some of the base's settings may be missing, so nothing is quarantined and no run is dropped.
  bool incomplete = false;
  bool excuses_nothing = false;
  /// An unapplied setting may name the model's server, so the key must not go to OpenAI by default.
  bool may_lack_model_address = false;
  /// The settings came from the working tree, since no base was found or needed.
  bool from_working_tree = false;
  /// Otherwise, the commit that they were read from.
  std::string base_commit;
  std::vector<Warning> warnings;
  std::vector<std::string> notices;
};

/// The values that a front end has read. Wrong ones throw a `UsageError` that names the option.
class Options {
 public:
  enum class Origin : std::uint8_t { command_line, action, settings_file };

  Options(OptionList known, Origin origin);
  /// A switch takes `true` or `false`.
  void set(std::string_view name, std::string_view value);
  /// Sets an option from the settings file. Expects that no flag or input has set it.
  void set_from_file(std::string_view name, std::string_view value);

  /// Whether this command has the option at all; asking for another one's value is a bug.
  [[nodiscard]] bool has(const opt::Key& key) const;
  /// Whether an input, a flag or the settings file sets the option.
  [[nodiscard]] bool given(const opt::Key& key) const;
  [[nodiscard]] bool from_file(const opt::Key& key) const { return from_file_.contains(key.name); }
  /// The option as its user writes it, for messages.
  [[nodiscard]] std::string spelling(const opt::Key& key) const;

  std::string operator[](const opt::Text& key) const { return text(key); }
  bool operator[](const opt::Switch& key) const { return text(key) == "true"; }
  std::vector<std::string> operator[](const opt::List& key) const;
  std::vector<std::string> operator[](const opt::CommaList& key) const;
  std::chrono::duration<double> operator[](const opt::Duration& key) const;
  int operator[](const opt::Integer& key) const;
  double operator[](const opt::Number& key) const;
  /// With no value and no default, `Value{}`.
  template <class Value, std::size_t Count>
  Value operator[](const opt::Choice<Value, Count>& key) const {
    for (const auto& [word, value] : key.meanings) {
      if (word == text(key)) return value;
    }
    return Value{};
  }

  std::vector<std::string> operands;
  /// What follows `--`, where the command takes one.
  std::vector<std::string> command;
  SettingsUse settings;

 private:
  [[nodiscard]] const Option& option(std::string_view name) const;
  [[nodiscard]] std::string text(const opt::Key& key) const;

  OptionList known_;
  Origin origin_;
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
  std::set<std::string, std::less<>> from_file_;
};

}  // namespace flaky
