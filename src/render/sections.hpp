#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "model/findings.hpp"

/// Markdown that the comment and the summary share.
namespace flaky::render::sections {

/// `item(0)`, `item(1)` and so on while they fit, and then how many were left out.
std::string as_many_as_fit(std::size_t count, std::size_t max_bytes,
                           const std::function<std::string(std::size_t)>& item);

/// Links to the runs, or their names where they have no address.
std::string run_links(const std::vector<const RunInfo*>& runs);

/// The headline, then the new failures, then the rest folded, each with its evidence.
std::string current_run(const Triage& triage, std::size_t max_bytes);

/// The verdicts with this status, costliest first.
std::vector<const Verdict*> with_status(const Findings& findings, Status status);
std::string flaky_table(const Findings& findings, const std::vector<const Verdict*>& flaky,
                        std::size_t max_bytes);

/// Empty where there are none.
std::string risky_tests(const std::vector<RiskyTest>& tests, std::size_t max_bytes);

/// A quoted line for each notice.
std::string notices(const std::vector<std::string>& sentences, std::size_t max_bytes);
std::string links(const std::vector<Link>& all);

}  // namespace flaky::render::sections
