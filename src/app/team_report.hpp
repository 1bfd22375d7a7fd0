#pragma once

#include <optional>
#include <vector>

#include "app/assess.hpp"
#include "app/command.hpp"
#include "reports/inputs.hpp"

/// Findings that decide no build, for one repository or several.
namespace flaky::app {

Option owner_option();

/// That of the newest run.
Timestamp end_of(const std::vector<reports::Reading>& readings);
/// `--since`, as a date or as a time before `end`.
std::optional<Timestamp> read_since(const Options& options, Timestamp end);

/// Judges each at the same moment. A repository's checkout is `--repo-root` or, with several, the
/// folder in it that has its name. Without one, what `fetch` has stored stands in.
std::vector<Findings> assess_repositories(std::vector<reports::Reading> readings,
                                          judge::Policy policy, const Options& options,
                                          const Context& context);

/// Applies `--owner`, with a warning for an owner that no listed test has.
void narrow_to_owners(std::vector<Findings>& repositories, const Options& options);

/// Of those who have no test to report, since the name may be mistyped.
void warn_of_idle_owners(std::vector<Findings>& repositories,
                         const std::vector<std::string>& wanted);

}  // namespace flaky::app
