#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "source/project.hpp"
#include "source/source_tree.hpp"
#include "source/words.hpp"
#include "source/yaml.hpp"

/// What `init` learns of a repository, and the workflows that it writes.
namespace flaky::setup {

using source::Yaml;

struct TestStep {
  /// Among its job's steps.
  std::size_t index = 0;
  /// The inputs with which the `run` action takes its place.
  Yaml inputs;
};

/// A job that runs tests.
struct Suite {
  /// The job's id.
  std::string name;
  /// The file that holds it; empty for a job that was made up from a project's files.
  std::string workflow;
  /// As it would stand in a workflow of its own, up to its last test step.
  Yaml job;
  /// Its matrix's combinations.
  std::vector<Yaml> legs;
  std::vector<TestStep> tests;
  /// Why a copy of the job would not work, or would do harm; empty where it can be copied.
  std::string obstacle;
  /// An earlier step builds the project, in a way that cannot be repeated for the base.
  bool lacks_setup = false;

  /// As in "the job test of .github/workflows/ci.yml".
  [[nodiscard]] std::string origin() const;
};

struct Repository {
  std::vector<Suite> suites;
  /// What its owner should know or decide, as sentences.
  std::vector<std::string> notes;
  /// The one top folder that holds its tests; empty where they are spread.
  std::string tests_root;
  /// The workflows that use one of our actions already.
  std::vector<std::string> our_workflows;
  /// One of those may keep the quarantine.
  bool has_schedule = false;
  /// As those name it, such as "acme/flaky-detector@v1".
  std::string action;
};

/// Reads files, and runs nothing.
Repository survey_repository(source::SourceTree& tree);

/// A repository's own files: not samples, fixtures or other people's code.
class Layout {
 public:
  explicit Layout(source::SourceTree& tree);

  /// Those whose names the regular expression matches whole.
  [[nodiscard]] source::Paths files_named(std::string_view expression) const;
  [[nodiscard]] const source::Paths& files() const { return files_; }
  bool has(std::string_view folder, std::string_view name);
  /// Empty for a missing file.
  const std::string& text(std::string_view folder, std::string_view name);
  /// Null for a missing or malformed one.
  const json::value& manifest(std::string_view folder, std::string_view name);

  /// The nearest of `folder` and those above it to hold one of `names`.
  std::optional<std::string> nearest_with(const std::string& folder, source::Words names);

  source::Paths workflows() { return project_.workflows(); }

 private:
  source::Project project_;
  source::Paths files_;
};

/// What a script is for. Of several commands, the one that comes last in this list counts.
enum class Purpose : std::uint8_t {
  other,
  /// It belongs with a build, such as installing the project, but the base needs it only then.
  prepares,
  /// It makes files from the project's own code, which the tests may load.
  builds,
  tests,
};

/// `folder` is where the script starts.
Purpose purpose_of(Layout& layout, const std::string& folder, const std::string& script);
/// The prerequisites and the recipe of a target in the folder's Makefile, as a script.
std::optional<std::string> make_rule(Layout& layout, const std::string& folder,
                                     const std::string& target);
/// Whether a job's, script's or target's name says that it checks or does something else than
/// tests.
bool names_other_work(std::string_view name);

bool names_windows_or_macos(const Yaml& value);
/// Whether a step's `if` keeps it to Windows or macOS.
bool skips_linux(const Yaml& step);

/// Nothing for a job that runs no tests.
std::optional<Suite> read_suite(Layout& layout, const Yaml& workflow, const Yaml& job);

/// For a repository whose workflows run no tests: a job for each project whose files tell how its
/// tests are run, as a map from the jobs' ids.
Yaml jobs_for_projects(Layout& layout);

// `action` is the one that runs tests, such as "acme/flaky-detector/run@v1".

/// A job for each suite, none of which may have an obstacle.
std::string tests_workflow(const std::vector<Suite>& suites, const std::string& action,
                           const std::string& default_branch);
/// With the first suite's command, if there is one.
std::string quarantine_workflow(const std::vector<Suite>& suites, const std::string& action);
/// The permissions and the steps to put in the suite's own job. With no suite, the command is left
/// to fill in.
std::string steps_to_paste(const Suite* suite, const std::string& action);

}  // namespace flaky::setup
