#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "model/findings.hpp"

/// Markdown that comments, summaries and pull requests share.
namespace flaky::render::sections {

/// Room for a section's own heading and its "… and N more".
inline constexpr std::size_t kFrameBytes = 200;

inline std::size_t less(std::size_t bytes, std::size_t used) {
  return bytes - std::min(bytes, used);
}

/// `item(0)`, `item(1)` and so on while they fit, and then how many were left out.
std::string as_many_as_fit(std::size_t count, std::size_t max_bytes,
                           const std::function<std::string(std::size_t)>& item);

/// Links to the runs, or their names where they have no address.
std::string run_links(const std::vector<const RunInfo*>& runs);

/// One sign of a cause, with its code and its place.
std::string evidence(const CauseEvidence& sign);

/// Empty where there are none.
std::string risky_tests(const std::vector<RiskyTest>& tests, std::size_t max_bytes);

/// A quoted line for each notice.
std::string notices(const std::vector<std::string>& sentences, std::size_t max_bytes);
std::string links(const std::vector<Link>& all);

}  // namespace flaky::render::sections
