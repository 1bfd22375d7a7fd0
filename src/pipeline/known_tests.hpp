#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "diagnose/rules.hpp"
#include "execute/pasted_commands.hpp"
#include "history/identities.hpp"
#include "history/renames.hpp"
#include "judge/policy.hpp"
#include "judge/run_facts.hpp"
#include "quarantine/list.hpp"
#include "source/renamed_tests.hpp"
#include "source/source_tree.hpp"
#include "support/environment.hpp"
#include "support/filesystem.hpp"

namespace flaky::pipeline {

/// What judging needs besides the runs.
struct Project {
  judge::Policy policy;
  /// The checkout, for tests' lines and owners; may be null.
  source::SourceTree* tree = nullptr;
  std::string tests_root = "tests";
  /// Experiments run on this machine, which override the history's.
  Experiments own_experiments;
  /// How many of the costliest tests get a cause, besides those that fail in the current run.
  std::size_t most_diagnosed = std::numeric_limits<std::size_t>::max();
  /// Null for the built-in rules.
  const diagnose::Rulebook* cause_rules = nullptr;
  execute::PastedCommands commands;
  /// Look up owners for all healthy tests too, without the usual limit.
  bool notes_for_all = false;
};

/// The past and the quarantine list, with one id for each test: namesakes are set apart, renames
/// followed and aliases joined. This is the only place that works out which results are one test's.
class KnownTests {
 public:
  /// Also applies the ids to `current`. A damaged list causes a warning, and excuses nothing.
  KnownTests(History earlier, judge::CurrentRun& current,
             const std::optional<std::string>& list_text, const Project& project);
  KnownTests(History earlier, const std::optional<std::string>& list_text, const Project& project);

  /// Maps an id in the current run's reports to the id that the history uses.
  [[nodiscard]] std::string id_of(const std::string& reported) const;
  [[nodiscard]] History with_known_ids(History reported) const;
  /// Maps an id that the user typed, which may be an old one, to the test's current id.
  [[nodiscard]] std::string present_id(const std::string& wanted) const;

  History past;
  history::Identities identities;
  quarantine::List list;
  /// The project's policy, plus the dates on which tests left the quarantine.
  judge::Policy policy;
  std::vector<Warning> warnings;

 private:
  void identify(judge::CurrentRun* current, const std::optional<std::string>& list_text,
                const Project& project);

  /// Where the name starts in each id that a test of the current run was given.
  std::map<std::string, std::uint32_t, std::less<>> name_offsets_;
};

/// The policy's default branch, or else the one that the judge infers from the runs.
std::string default_branch_of(const History& history, const judge::Policy& policy);

// Finds the tests that the default branch has renamed.

history::SourceAnswer answer_of(source::TestFates fates);

/// If `current` ran on the default branch, records its commit's renames in it and returns them.
NamedColumns note_renames_of_run(const History& past, History& current,
                                 const std::string& default_branch, const history::AskSource& ask);

/// Records the renames that the clone at `folder` shows or, failing that, that the reports show.
/// Returns the renames of `current`, which may be null.
NamedColumns note_renames_in_clone(History& past, History* current, const judge::Policy& policy,
                                   const fs::path& folder, const std::string& tests_root,
                                   const Environment& environment);

}  // namespace flaky::pipeline
