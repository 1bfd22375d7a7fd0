#pragma once

#include <optional>
#include <string_view>

#include "github/client.hpp"
#include "github/event.hpp"
#include "source/changed_lines.hpp"
#include "source/source_tree.hpp"

namespace flaky::github {

/// What the subject's pull request, merge group or push changes, with lines numbered as in
/// `checkout`. Throws an `Error` where that cannot be told in full.
source::ChangedFiles read_changes(Client& client, const Event& event, source::SourceTree& checkout);

/// The same for two commits, as far as GitHub lists it. Nothing where it has no such commits.
std::optional<source::ChangedFiles> read_changes_between(Client& client, std::string_view before,
                                                         std::string_view after,
                                                         source::SourceTree& checkout);

}  // namespace flaky::github
