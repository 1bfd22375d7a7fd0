#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "judge/gate.hpp"
#include "settings/file.hpp"
#include "settings/option_keys.hpp"
#include "settings/options.hpp"

/// Whose version of the settings file counts.
namespace flaky {

/// The base's and the checkout's versions of the settings file.
struct SettingsVersions {
  /// For messages, such as "main".
  std::string base_name;
  /// Empty where the base has no file.
  SettingsFile base;
  /// Why the base's file could not be read; or empty.
  std::string base_unread;
  /// The checkout's file, if it has one.
  std::optional<SettingsFile> own;
  /// The checkout holds a change to the base, rather than the base itself or unrelated code.
  bool own_is_a_change = false;
  /// The caller knows how the tests ended, and so can run a gate.
  bool can_gate = false;
  /// The base's `reports` matches some files, so a change may not override it.
  bool base_finds_reports = false;
};

struct ChosenSettings {
  decltype(SettingsFile::values) values;
  SettingsUse use;
};

/// Returns the base's settings, except where `Setting::Kind` lets a change override them. Only
/// settings that the command has, and that no input or flag sets, can be overridden.
ChosenSettings choose_settings(const SettingsVersions& versions, const Options& options);

/// Fills in the command's unset options from `chosen`, and logs their names.
void apply_settings(ChosenSettings chosen, std::string_view source, Options& options);

/// Returns a workflow step's gate. `may_be_ungated` is for a step with no tests of its own, such as
/// the weekly job. If the settings ask for a gate and the tests' outcome is unknown, nothing is
/// excused.
judge::FailOn choose_step_gate(Options& inputs, bool may_be_ungated);
/// Whether the step runs the tests, or is told how they ended.
bool knows_test_outcome(const Options& inputs);

}  // namespace flaky
