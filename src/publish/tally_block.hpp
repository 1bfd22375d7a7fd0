#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "publish/tally.hpp"

/// A tally as the hidden lines that open the comment.
namespace flaky::publish {

inline constexpr std::string_view kCommentMarker = "<!-- flaky-detector -->";

/// The marker and the tally. Detail is given up until it fits: first evidence and messages, then
/// all but the first failures of each leg.
std::string write_tally_block(Tally tally, std::size_t max_bytes);
/// Nothing where the comment does not open with a whole block.
std::optional<Tally> read_tally_block(std::string_view comment);
/// The comment less its block.
std::string_view visible_part(std::string_view comment);

/// A short text that is equal for equal triages.
std::string digest_of(const Triage& triage);

}  // namespace flaky::publish
