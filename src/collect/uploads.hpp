#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "collect/gathered.hpp"
#include "collect/run_store.hpp"

/// What a step uploads, and how long each upload lives. An artifact's life cannot be changed later,
/// nor can a step with read access delete it, so it has to be right from the start.
namespace flaky::collect {

/// A repository may be quiet for this long and lose nothing.
inline constexpr Days kLongestIdleTime{42};

/// Uploads one run's own results, and notes the artifact in the ledger. `leg` is nothing where they
/// came from its artifacts. `backed_up` says that a history branch is at work.
void upload_own_run(RunStore& store, const History& own, const std::optional<std::string>& leg,
                    bool backed_up, Gathered& gathered, Timestamp now);

/// Uploads `file` as the whole history, unless another job of this run has. Returns whether this is
/// one of the few copies that are meant to last.
bool upload_whole_history(RunStore& store, std::string_view file, Gathered& gathered,
                          Timestamp now);

}  // namespace flaky::collect
