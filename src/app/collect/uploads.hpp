#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "app/collect/haul.hpp"
#include "github/upload.hpp"

/// What a step uploads, and how long each upload lives. An artifact's life cannot be changed later,
/// nor can it be deleted with `actions: read`, so it has to be right from the start.
namespace flaky::app::collect {

/// A repository may be quiet for this long and lose nothing.
inline constexpr Days kQuietSpell{42};

/// Uploads one run's own results, and notes the artifact in the ledger. `leg` is nothing where they
/// came from its artifacts. `backed_up` says that a history branch is at work.
void upload_own_run(const github::UploadService& service, const History& own,
                    const std::optional<std::string>& leg, bool backed_up, Haul& haul,
                    Timestamp now);

/// Uploads `file` as the whole history, unless another job of this run has. Returns whether this is
/// one of the few copies that are meant to last.
bool upload_whole(const github::UploadService& service, std::string_view file, Haul& haul,
                  Timestamp now);

}  // namespace flaky::app::collect
