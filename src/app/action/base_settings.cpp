#include "app/action/base_settings.hpp"

#include <fmt/format.h>

#include "app/settings/keys.hpp"
#include "app/settings/versions.hpp"
#include "support/log.hpp"

namespace flaky::app {

void read_base_settings(Step& step) {
  const github::Event& event = step.event;
  SettingsVersions versions{
      .base_name = step.base_branch().empty() ? "the default branch" : step.base_branch(),
      // These two check out the base, unless they are told to check out a stranger's code.
      .own_is_a_change = !event.trusted && !event.relayed() && event.name != "pull_request_target",
      .can_gate = step.knows_test_outcome()};
  try {
    versions.base = parse_settings(step.read_base_file(kSettingsPath).value_or(""));
  } catch (const Error& error) {
    versions.base_unread = error.what();
  }
  if (auto text = step.checkout.read(std::string{kSettingsPath})) {
    versions.own = parse_settings(std::move(*text));
    if (versions.own_is_a_change && !versions.own->problems.empty()) {
      const auto& [line, message] = versions.own->problems.front();
      log::error_at(kSettingsPath, line, message);
    }
  }
  apply_settings(choose_settings(versions, step.inputs),
                 fmt::format("{} on {}", kSettingsPath, versions.base_name), step.inputs);
}

}  // namespace flaky::app
