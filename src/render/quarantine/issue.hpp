#pragma once

#include <cstddef>
#include <string>

#include "quarantine/tracking.hpp"
#include "render/quarantine/story.hpp"

namespace flaky::render {

/// For a step that has tests.
std::string issue_title(const quarantine::IssueStep& step);
std::string issue_body(const quarantine::IssueStep& step, const quarantine::Plan& plan,
                       const Storyteller& teller, std::size_t max_bytes);
/// What an issue's body ends with once we close it.
std::string issue_closing_note();

}  // namespace flaky::render
