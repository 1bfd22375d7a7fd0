#pragma once

#include <optional>
#include <string>
#include <vector>

#include "judge/policy.hpp"
#include "pipeline/known_tests.hpp"
#include "publish/digest_posts.hpp"
#include "reports/inputs.hpp"
#include "support/environment.hpp"
#include "support/filesystem.hpp"

/// Findings for reports and digests on one or more repositories, with no gate.
namespace flaky::pipeline {

/// The start time of the newest run.
Timestamp end_of(const std::vector<reports::Reading>& readings);

/// Judges each repository at the same moment. Its checkout is `root` or, with several, the folder
/// in `root` with its name. With no checkout, uses what `fetch` stored. `quarantine_list` replaces
/// each repository's own list.
std::vector<Findings> assess_repositories(std::vector<reports::Reading> readings, Project project,
                                          const fs::path& root, const Environment& environment,
                                          const std::optional<std::string>& quarantine_list = {});

/// Leaves only these owners' tests, with a warning for an owner that no listed test has.
void narrow_to_owners(std::vector<Findings>& repositories, const std::vector<std::string>& wanted);
/// Warns about each wanted owner that has no test to report, since the name may be mistyped.
void warn_of_idle_owners(std::vector<Findings>& repositories,
                         const std::vector<std::string>& wanted);

/// `repositories` must outlive the result, which caches a digest for each start time. Quarantines
/// are overdue after `old_after`.
publish::DigestSource digest_source(Repositories repositories, const judge::Policy& policy,
                                    Days old_after, Timestamp usual_start, const std::string& url);

}  // namespace flaky::pipeline
