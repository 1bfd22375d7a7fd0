#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "model/findings.hpp"
#include "support/text.hpp"

/// Markdown that comments, summaries and pull requests share.
namespace flaky::render::sections {

/// Room for a section's own heading and its "… and N more".
inline constexpr std::size_t kFrameBytes = 200;

inline std::size_t less(std::size_t bytes, std::size_t used) {
  return bytes - std::min(bytes, used);
}

/// Concatenates `show(item)` while that fits, and then says how many items were left out.
std::string as_many_as_fit(const auto& items, std::size_t max_bytes, const auto& show) {
  constexpr std::size_t kNoteBytes = 40;
  std::string shown;
  for (std::size_t at = 0; at < items.size(); ++at) {
    const std::string next = show(items[at]);
    if (shown.size() + next.size() + kNoteBytes > max_bytes)
      return shown + "\n… and " + with_commas(items.size() - at) + " more.\n";
    shown += next;
  }
  return shown;
}

/// As `as_many_as_fit`, as a block of its own. `head` goes above the rows, if any row fits.
std::string rows_that_fit(const std::string& head, const auto& items, const auto& row,
                          std::size_t max_bytes) {
  if (items.empty()) return {};
  const std::string rows = as_many_as_fit(items, less(max_bytes, head.size()), row);
  return (rows.starts_with("\n…") ? "" : head) + rows + "\n";
}

/// Links to the runs, or their names where they have no address.
std::string run_links(const std::vector<const RunInfo*>& runs);

/// One piece of evidence for a cause, with its code and its location.
std::string evidence(const CauseEvidence& sign);

/// Empty if there are no `tests`.
std::string risky_tests(const std::vector<RiskyTest>& tests, std::size_t max_bytes);

/// A quoted line for each notice.
std::string notices(const std::vector<std::string>& sentences, std::size_t max_bytes);
std::string links(const std::vector<Link>& all);

}  // namespace flaky::render::sections
