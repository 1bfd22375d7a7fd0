#pragma once

#include "app/action/event.hpp"
#include "github/client.hpp"
#include "source/changed_lines.hpp"
#include "source/source_tree.hpp"

namespace flaky::app {

/// What the subject's pull request, merge group or push changes, with lines numbered as in
/// `checkout`. Throws an `Error` where that cannot be told in full.
source::ChangedFiles read_changes(github::Client& client, const Event& event,
                                  source::SourceTree& checkout);

}  // namespace flaky::app
