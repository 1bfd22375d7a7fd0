#pragma once

#include "github/client.hpp"
#include "github/event.hpp"
#include "source/changed_lines.hpp"
#include "source/source_tree.hpp"

namespace flaky::github {

/// What the subject's pull request, merge group or push changes, with lines numbered as in
/// `checkout`. Throws an `Error` where that cannot be told in full.
source::ChangedFiles read_changes(Client& client, const Event& event, source::SourceTree& checkout);

}  // namespace flaky::github
