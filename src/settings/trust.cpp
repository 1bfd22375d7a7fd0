#include "settings/trust.hpp"

#include <fmt/format.h>

#include "support/log.hpp"
#include "support/text.hpp"

namespace flaky {
namespace {

bool matters(const Options& options, std::string_view name) {
  return options.has({name}) && !options.given({name});
}

void warn(ChosenSettings& chosen, std::string message) {
  chosen.use.warnings.push_back({std::string{kSettingsPath}, std::move(message)});
}

void doubt_the_base(const SettingsVersions& versions, ChosenSettings& chosen) {
  if (!versions.base_unread.empty()) {
    warn(chosen, fmt::format("Cannot read the settings of {}, so no failure is excused. {}",
                             versions.base_name, versions.base_unread));
  } else if (!versions.base.problems.empty()) {
    warn(chosen, fmt::format("The settings of {} are invalid, so no failure is excused until "
                             "they are fixed. {}",
                             versions.base_name, versions.base.describe_problems()));
  }
  chosen.use.incomplete = chosen.use.excuses_nothing = !chosen.use.warnings.empty();
}

void take_from_own(const SettingsVersions& versions, const Options& options,
                   ChosenSettings& chosen) {
  std::vector<std::string> taken;
  std::vector<std::string> waiting;
  for (const Setting& setting : all_settings()) {
    const std::string& name = setting.option.name;
    const auto own = versions.own->value_of(name);
    if (own == versions.base.value_of(name)) continue;
    const bool finds_reports = setting.kind == Setting::Kind::finds_reports &&
                               !(name == opt::kReports.name && versions.base_finds_reports);
    const bool stands_in = setting.kind == Setting::Kind::harmless && chosen.use.incomplete &&
                           !chosen.values.contains(name);
    const bool counts = matters(options, name) && (finds_reports || stands_in);
    (counts ? taken : waiting).push_back(name);
    if (!counts) continue;
    chosen.values.erase(name);
    if (own) chosen.values[name] = *own;
  }
  if (!versions.own_is_a_change || !versions.base_unread.empty()) return;
  if (!taken.empty() && !chosen.use.incomplete) {
    chosen.use.excuses_nothing = true;
    warn(chosen, fmt::format("This change has other values for {} than {} has. They decide which "
                             "reports are read, so no failure is excused until it is merged.",
                             join(taken, ", "), versions.base_name));
  }
  if (chosen.use.incomplete) {
    chosen.use.notices.push_back(fmt::format(
        "This change's {} is valid, and takes effect once it is merged.", kSettingsPath));
  } else if (!waiting.empty()) {
    chosen.use.notices.push_back(fmt::format(
        "This change's {} is valid, and differs from that of {} in {}. That takes effect once it "
        "is merged.",
        kSettingsPath, versions.base_name, join(waiting, ", ")));
  }
}

/// Turns the gate on if its setting may be lost, or the change is adding it. A workflow with
/// `continue-on-error` on its tests relies on that gate.
void keep_a_gate(const SettingsVersions& versions, ChosenSettings& chosen) {
  const auto gate = versions.base.value_of(opt::kFailOn.name);
  const bool may_be_lost = !gate && chosen.use.incomplete && versions.can_gate;
  const bool is_being_added =
      gate.value_or("never") == "never" && versions.own && versions.own_is_a_change &&
      versions.own->value_of(opt::kFailOn.name).value_or("never") != "never";
  if (may_be_lost || is_being_added) chosen.values[opt::kFailOn] = "new-failures";
}

}  // namespace

ChosenSettings choose_settings(const SettingsVersions& versions, const Options& options) {
  ChosenSettings chosen{.values = versions.base.values};
  doubt_the_base(versions, chosen);
  if (versions.own && versions.own->problems.empty()) {
    if (versions.own_is_a_change || chosen.use.incomplete) take_from_own(versions, options, chosen);
  } else if (versions.own && versions.own_is_a_change && *versions.own != versions.base) {
    warn(chosen,
         "This change's settings are invalid. Once they are merged, no failure would be "
         "excused. " +
             versions.own->describe_problems());
  }
  keep_a_gate(versions, chosen);
  chosen.use.may_lack_model_address =
      chosen.use.incomplete ||
      (versions.own && versions.own->values.contains(opt::kLlmBaseUrl.name));
  // Keep every run: the lost settings may have raised `keep-days`, and dropping cannot be undone.
  if (chosen.use.incomplete)
    chosen.values.emplace(opt::kKeepDays, std::to_string(opt::kKeepDays.max));
  return chosen;
}

void apply_settings(ChosenSettings chosen, std::string_view source, Options& options) {
  std::vector<std::string> names;
  for (const auto& [name, value] : chosen.values) {
    if (!matters(options, name)) continue;
    options.set_from_file(name, value);
    names.push_back(name);
  }
  if (!names.empty() && !chosen.use.excuses_nothing)
    log::info(fmt::format("Using {} from {}.", join(names, ", "), source));
  options.settings = std::move(chosen.use);
}

bool knows_test_outcome(const Options& inputs) {
  return inputs.given(opt::kCommand) || inputs[opt::kTestOutcome] != judge::TestOutcome::unknown;
}

judge::FailOn choose_step_gate(Options& inputs, bool may_be_ungated) {
  if (inputs.given(opt::kCommand) && !inputs.given(opt::kFailOn))
    return judge::FailOn::new_failures;
  const judge::FailOn gate = inputs[opt::kFailOn];
  if (gate == judge::FailOn::never || knows_test_outcome(inputs)) return gate;
  // The file's gate is meant for steps that follow tests. Do not throw here, since that would also
  // block the change that fixes the file.
  if (may_be_ungated) return judge::FailOn::never;
  inputs.settings.excuses_nothing = true;
  inputs.settings.warnings.push_back(
      {std::string{kSettingsPath},
       "It sets fail-on, and this step has no test-outcome, so no failure is "
       "excused. Give the step `test-outcome: ${{ steps.tests.outcome }}`, or "
       "`fail-on: never`."});
  return gate;
}

}  // namespace flaky
