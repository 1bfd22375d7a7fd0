#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace flaky::diagnose {

struct Cause {
  std::string_view name;
  std::string_view meaning;
};

/// Every cause, with `unknown` last.
std::span<const Cause> causes();
/// One "- name: meaning" line for each cause, for a prompt.
std::string describe_causes();
/// The cause with this name. Also accepts the names that studies use, such as "async wait".
std::optional<std::string> cause_named(std::string_view name);

/// The cause that a prose report, with any errors it quotes, points to. Otherwise `unknown`.
std::string cause_of_text(std::string_view text);

}  // namespace flaky::diagnose
