#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "history/identities.hpp"
#include "history/turnover.hpp"
#include "judge/policy.hpp"
#include "reports/checkout.hpp"
#include "source/renamed_tests.hpp"
#include "support/environment.hpp"

/// How commands tell which results are one test's: by packages, and through renames.
namespace flaky::app {

/// The whole repository that `folder` is in, so that packages have the same names from any folder.
std::shared_ptr<const reports::Checkout> open_checkout(const std::filesystem::path& folder);

/// The policy's, or else the one that the judge would take.
std::string default_branch_of(const History& history, const judge::Policy& policy);

history::SourceAnswer answer_of(source::TestFates fates);

/// Notes in `current` the renames that its commit makes, if that is the default branch's. Returns
/// the notes.
NamedColumns note_renames_of_run(const History& past, History& current,
                                 const std::string& default_branch, const history::AskSource& ask);

/// Notes the renames that the clone at `folder` shows or, failing that, the reports. `current` may
/// be null.
void note_renames_in_clone(History& past, History* current, const judge::Policy& policy,
                           const std::filesystem::path& folder, const std::string& tests_root,
                           const Environment& environment);

}  // namespace flaky::app
