#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/pipeline.hpp"
#include "settings/options.hpp"

/// The settings file: which options it may hold, and reading it.
namespace flaky {

// Which options the settings file may hold. One that is not listed here cannot be set there.

using pipeline::kSettingsPath;

struct Setting {
  /// Whether a change's own version of the file can override the base's value.
  enum class Kind : std::uint8_t {
    /// Not in commands that judge a run.
    ordinary,
    /// Not in any command: the setting runs a program, or says where secrets, code or results go.
    guarded,
    /// Yes, but then no failure is excused. The setting locates this run's reports, and a change
    /// that moves them could never pass with the base's value.
    finds_reports,
    /// Only if the base's file is unreadable or invalid. The setting just controls posts and
    /// uploads.
    harmless,
  };

  /// The option's name and type, without help or default.
  Option option;
  Kind kind = Kind::ordinary;
  /// Throws a `UsageError` for a bad value.
  std::function<void(const Options&)> check;
  /// The allowed range of a number.
  std::optional<std::pair<double, double>> range;
  /// Its values are paths from the repository's root.
  bool holds_paths = false;
};

const std::vector<Setting>& all_settings();
/// Null for any other name.
const Setting* find_setting(std::string_view name);

/// An input or flag that the file may not hold, and why, as the end of a sentence.
struct NoSetting {
  std::string name;
  std::string_view reason;
};
const std::vector<NoSetting>& options_outside_settings();

/// One version of the settings file.
struct SettingsFile {
  struct Problem {
    std::uint32_t line = 0;
    std::string message;
    bool operator==(const Problem&) const = default;
  };

  /// The valid settings, as the text that an input would have.
  std::map<std::string, std::string, std::less<>> values;
  /// In the order of their lines.
  std::vector<Problem> problems;

  [[nodiscard]] std::optional<std::string> value_of(std::string_view name) const;
  /// "Line 3: …" for the first few.
  [[nodiscard]] std::string describe_problems() const;
  bool operator==(const SettingsFile&) const = default;
};

/// The settings file that `init` writes: the detected values that are not empty, and common
/// settings as comments. `known` supplies the help and the defaults.
std::string first_settings(const OptionList& known, const std::string& default_branch,
                           const std::string& tests_root);

/// Checks every key, whichever command it is for. A bad line does not affect the other settings.
SettingsFile parse_settings(std::string text);

}  // namespace flaky
