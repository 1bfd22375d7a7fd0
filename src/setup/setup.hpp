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
  /// The step's position in its job.
  std::size_t index = 0;
  /// The inputs for the `run` action that replaces the step.
  Yaml inputs;
};

/// A job that runs tests.
struct Suite {
  /// The job's id.
  std::string name;
  /// The workflow file that holds the job. Empty if the job was generated from a project's files.
  std::string workflow;
  /// The job as it would appear in a workflow of its own, up to its last test step.
  Yaml job;
  /// The combinations of the job's matrix.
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
  /// What the repository's owner should know or decide, as sentences.
  std::vector<std::string> notes;
  /// The single top-level folder that holds the tests. Empty if there is no such folder.
  std::string tests_root;
  /// The workflows that use one of our actions already.
  std::vector<std::string> our_workflows;
  /// A scheduled workflow uses our action, and so may already maintain the quarantine.
  bool has_schedule = false;
  /// Our action as those workflows name it, such as "acme/flaky-detector@v1".
  std::string action;
};

/// Reads files, and runs nothing.
Repository survey_repository(source::SourceTree& tree);

/// A repository's own files: not samples, fixtures or other people's code.
class Layout {
 public:
  explicit Layout(source::SourceTree& tree);

  /// The files whose whole name matches the regular expression.
  [[nodiscard]] source::Paths files_named(std::string_view expression) const;
  [[nodiscard]] const source::Paths& files() const { return files_; }
  bool has(std::string_view folder, std::string_view name);
  /// Empty for a missing file.
  const std::string& text(std::string_view folder, std::string_view name);
  /// Null for a missing or malformed file.
  const json::value& manifest(std::string_view folder, std::string_view name);

  /// The nearest folder at or above `folder` that has one of `names`.
  std::optional<std::string> nearest_with(const std::string& folder, source::Words names);

  source::Paths workflows() { return project_.workflows(); }

 private:
  source::Project project_;
  source::Paths files_;
};

/// What a script is for. With several commands, the purpose latest in this list wins.
enum class Purpose : std::uint8_t {
  other,
  /// Prepares for a build, as by installing the project. The base needs it only if there is a
  /// build.
  prepares,
  /// Builds files from the project's own code, which the tests may load.
  builds,
  tests,
};

/// `folder` is where the script starts.
Purpose purpose_of(Layout& layout, const std::string& folder, const std::string& script);
/// The prerequisites and the recipe of a target in the folder's Makefile, as a script.
std::optional<std::string> make_rule(Layout& layout, const std::string& folder,
                                     const std::string& target);
/// Whether the name of a job, script or target suggests other work than tests, such as linting.
bool names_other_work(std::string_view name);

bool names_windows_or_macos(const Yaml& value);
/// Whether a step's `if` limits it to Windows or macOS.
bool skips_linux(const Yaml& step);

/// Returns nullopt for a job that runs no tests.
std::optional<Suite> read_suite(Layout& layout, const Yaml& workflow, const Yaml& job);

/// For a repository whose workflows run no tests: a job for each project whose files show how to
/// run its tests, keyed by job id.
Yaml jobs_for_projects(Layout& layout);

// `action` is the one that runs tests, such as "acme/flaky-detector/run@v1".

/// A workflow with a job for each suite. No suite may have an obstacle.
std::string tests_workflow(const std::vector<Suite>& suites, const std::string& action,
                           const std::string& default_branch);
/// The scheduled quarantine workflow. It runs one suite's tests, if there is a suite.
std::string quarantine_workflow(const std::vector<Suite>& suites, const std::string& action);
/// The permissions and the steps to put in the suite's own job. With no suite, the command is left
/// to fill in.
std::string steps_to_paste(const Suite* suite, const std::string& action);

}  // namespace flaky::setup
