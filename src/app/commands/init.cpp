#include "app/commands/init.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <ostream>

#include "app/action/inputs.hpp"
#include "app/common_options.hpp"
#include "app/option_keys.hpp"
#include "app/settings/keys.hpp"
#include "setup/survey.hpp"
#include "setup/workflows.hpp"
#include "source/git.hpp"
#include "source/local_tree.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {
namespace initialising {

constexpr std::string_view kPlaceholder = "OWNER/flaky-detector";

/// From OWNER/REPO, with or without a version.
std::string run_action_of(const std::string& given) {
  static const RE2 form{R"(([\w.-]+/[\w.-]+)(?:/run)?(?:@([\w./-]+))?)"};
  std::string repository;
  std::string version;
  if (!RE2::FullMatch(given, form, &repository, &version)) {
    throw UsageError{
        fmt::format("--action must be OWNER/REPO or OWNER/REPO@REF, not '{}'.", given)};
  }
  if (version.empty()) version = "v" + std::string{split(FLAKY_VERSION, '.').front()};
  return fmt::format("{}/run@{}", repository, version);
}

std::string find_default_branch(const Options& options, const Context& context) {
  if (options.given(opt::kDefaultBranch)) return options[opt::kDefaultBranch];
  const source::Git git{options[opt::kRepoRoot], context.environment};
  if (std::string branch = git.default_branch(); !branch.empty()) return branch;
  const std::string current = git.branch();
  return current.empty() ? "main" : current;
}

/// What was found and, as comments, what is most often changed.
std::string settings_text(const setup::Repository& repository, const std::string& default_branch) {
  const OptionList known = concat({run_action_inputs(), policy_options()});
  std::string text =
      "# Settings for flaky-detector's actions and commands. Keys are named as inputs and flags "
      "are,\n"
      "# and those override them. A pull request is judged by the base branch's copy of this "
      "file.\n";
  const auto add = [&](const opt::Key& key, std::string_view start, std::string_view value) {
    const Option& option = *std::ranges::find(known, key.name, &Option::name);
    text += fmt::format("\n# {}\n{}{} = {}\n", option.help, start, key.name,
                        value.empty() ? option.fallback : value);
  };
  const auto quoted = [](const std::string& value) { return json::serialize(json::string{value}); };
  if (default_branch != "main" && default_branch != "master")
    add(opt::kDefaultBranch, "", quoted(default_branch));
  if (!repository.tests_root.empty()) add(opt::kTestsRoot, "", quoted(repository.tests_root));
  add(opt::kBudget, "# ", quoted("10m"));
  add(opt::kRepeats, "# ", "");
  add(opt::kHistoryBranch, "# ", quoted("flaky-history"));
  add(opt::kRetries, "# ", "");
  add(opt::kExclude, "# ", R"(["*payments*"])");
  add(opt::kLabels, "# ", R"(["flaky"])");
  add(opt::kReviewers, "# ", "[]");
  add(opt::kIssues, "# ", "");
  return text;
}

void write_new_files(std::vector<source::FileEdit> files, const std::filesystem::path& root,
                     source::LocalTree& tree, const Context& context) {
  std::erase_if(files, [&](const source::FileEdit& file) {
    std::error_code absent;
    if (!exists(std::filesystem::symlink_status(root / file.path, absent))) return false;
    context.out << "Left " << file.path << " as it is.\n";
    return true;
  });
  tree.apply(files);
  for (const source::FileEdit& file : files) context.out << "Wrote " << file.path << ".\n";
}

ExitCode run_init(const Options& options, const Context& context,
                  const std::string& released_from) {
  const std::filesystem::path root = options[opt::kRepoRoot];
  source::LocalTree tree{root};
  const setup::Repository repository = setup::survey_repository(tree);
  const auto& [suites, notes] = repository.survey;
  std::string named = options.given(opt::kAction) ? options[opt::kAction] : repository.action;
  if (named.empty()) named = released_from.empty() ? kPlaceholder : released_from;
  const std::string action = run_action_of(named);
  if (suites.empty()) {
    for (const std::string& note : notes) log::info(note);
    throw Error{fmt::format(
        "No tests of a known runner were found in {}. Run this in the repository's root, or start "
        "from examples/workflows/run.yml, whose command can be any that writes a report.",
        std::filesystem::absolute(root).lexically_normal().string())};
  }
  for (const setup::Suite& suite : suites) {
    log::info(fmt::format("Found {}{}: {}", suite.runner,
                          suite.folder.empty() ? "" : " in " + suite.folder, suite.command));
  }

  const std::string branch = find_default_branch(options, context);
  std::vector<source::FileEdit> files{
      {.path = std::string{kSettingsPath}, .after = settings_text(repository, branch)}};
  const bool writes = options[opt::kWrite];
  if (writes && !repository.our_workflows.empty()) {
    context.out << "Added no workflow for the tests: flaky-detector is in "
                << join(repository.our_workflows, ", ") << " already.\n";
  } else {
    files.push_back({.path = ".github/workflows/flaky-tests.yml",
                     .after = setup::tests_workflow(suites, action, branch)});
  }
  if (!writes || !repository.has_schedule) {
    files.push_back({.path = ".github/workflows/flaky-quarantine.yml",
                     .after = setup::quarantine_workflow(action)});
  }
  if (writes) {
    write_new_files(std::move(files), root, tree, context);
  } else {
    for (const source::FileEdit& file : files)
      context.out << "\n# ==> " << file.path << " <==\n" << *file.after;
  }
  context.out << std::flush;

  log::info("");
  for (const std::string& note : notes) log::info(note);
  log::info("Add the services, build steps and variables that your tests need to each job.");
  if (action.starts_with(kPlaceholder)) {
    log::warn(
        "Replace OWNER in the workflows with whoever released your copy, or name it with "
        "--action OWNER/REPO.");
  }
  if (!writes) log::info("Nothing was written. With --write, the files that are missing will be.");
  return ExitCode::ok;
}

}  // namespace initialising
}  // namespace

Command init_command(const std::string& released_from) {
  return {
      .name = "init",
      .summary = "print or write a repository's settings, and workflows for its test runners",
      .max_operands = 0,
      .yields_to_a_path = true,
      .options = {{opt::kWrite, "", "", "Write the files, but none that exists already."},
                  {opt::kAction, "OWNER/REPO[@REF]", "",
                   "Where the actions are; by default where your workflows or this release say."},
                  {opt::kDefaultBranch, "NAME", "", "The default branch; by default git's."},
                  repository_options().front()},
      .run = [released_from](const Options& options, const Context& context) {
        return initialising::run_init(options, context, released_from);
      }};
}

}  // namespace flaky::app
