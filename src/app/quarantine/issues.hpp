#pragma once

#include <set>
#include <string>
#include <vector>

#include "github/issues.hpp"
#include "quarantine/plan.hpp"
#include "render/quarantine/story.hpp"

namespace flaky::app {

/// Adds the owners of tests that enter the quarantine to those that a body mentions, up to what
/// GitHub notifies.
void mention_owners(const std::vector<const quarantine::Item*>& items,
                    std::set<std::string>& mentioned);

/// Opens, updates, closes and reopens the tracking issues, and notes each test's in `teller`.
/// `told` are the owners whom the pull request has mentioned.
void keep_tracking_issues(github::Client& client, github::Insiders& insiders,
                          const quarantine::Plan& plan, bool history_complete,
                          const std::set<std::string>& told, render::Storyteller& teller);

}  // namespace flaky::app
