#include <fmt/format.h>
#include <re2/re2.h>

#include "action/action.hpp"
#include "app/commands.hpp"
#include "settings/file.hpp"
#include "settings/judging_options.hpp"
#include "settings/option_keys.hpp"
#include "settings/options.hpp"
#include "setup/setup.hpp"
#include "source/git.hpp"
#include "source/source_tree.hpp"
#include "support/error.hpp"
#include "support/filesystem.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {

constexpr std::string_view kPlaceholder = "OWNER/flaky-detector";

/// Turns OWNER/REPO, with or without a version, into the run action's `uses:` value.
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

void write_new_files(std::vector<source::FileEdit> files, const fs::path& root,
                     source::LocalTree& tree, const Context& context) {
  std::erase_if(files, [&](const source::FileEdit& file) {
    std::error_code absent;
    if (!exists(fs::symlink_status(root / file.path, absent))) return false;
    context.out << "Left " << file.path << " as it is.\n";
    return true;
  });
  tree.apply(files);
  for (const source::FileEdit& file : files) context.out << "Wrote " << file.path << ".\n";
}

void print_steps_to_paste(const setup::Repository& repository, const std::string& action,
                          const Context& context) {
  if (repository.suites.empty())
    context.out << "\n# ==> For the job that runs your tests <==\n"
                << setup::steps_to_paste(nullptr, action);
  for (const setup::Suite& suite : repository.suites) {
    if (suite.obstacle.empty()) continue;
    context.out << "\n# ==> For " << suite.origin() << ", in place of its test steps <==\n"
                << setup::steps_to_paste(&suite, action);
  }
}

/// Prints what the repository's owner still has to do.
void advise(const setup::Repository& repository) {
  std::vector<std::string> copied;
  for (const setup::Suite& suite : repository.suites) {
    if (!suite.obstacle.empty()) {
      log::info(fmt::format(
          "No workflow was generated for {}, since {}. Put the printed lines into that job.",
          suite.origin(), suite.obstacle));
    } else if (!suite.workflow.empty()) {
      copied.push_back(suite.origin());
    }
    if (suite.lacks_setup) {
      log::info(fmt::format(
          "The build steps of {} cannot be repeated as they are in another checkout. To compare a "
          "failure with the base, give the step a `setup` command; see docs/running.md.",
          suite.origin()));
    }
  }
  if (repository.suites.empty()) {
    log::info(
        "No workflow or project file here shows how the tests are run. Put your test command into "
        "the printed step, and that into your workflow.");
  } else if (repository.suites.front().workflow.empty()) {
    log::info("Add the services, build steps and variables that your tests need to each job.");
  } else if (!copied.empty()) {
    log::info(fmt::format(
        "The new workflow copies {}, so those tests would run twice. Once it passes, move its "
        "permissions and its flaky-detector steps there, in place of the test steps, and delete "
        "it.",
        join(copied, " and ")));
  }
}

ExitCode run_init(const Options& options, const Context& context,
                  const std::string& released_from) {
  const fs::path root = options[opt::kRepoRoot];
  source::LocalTree tree{root};
  const setup::Repository repository = setup::survey_repository(tree);
  std::string named = options.given(opt::kAction) ? options[opt::kAction] : repository.action;
  if (named.empty()) named = released_from.empty() ? kPlaceholder : released_from;
  const std::string action = run_action_of(named);
  std::vector<setup::Suite> suites = repository.suites;
  std::erase_if(suites, [](const setup::Suite& suite) { return !suite.obstacle.empty(); });
  for (const setup::Suite& suite : repository.suites) {
    for (const setup::TestStep& test : suite.tests) {
      log::info(fmt::format("Found in {}: {}", suite.origin(),
                            truncate(clean_line(test.inputs["command"].text), 200)));
    }
  }

  const std::string branch = find_default_branch(options, context);
  std::vector<source::FileEdit> files{
      {.path = std::string{kSettingsPath},
       .after = first_settings(concat({action::run_action_inputs(), policy_options()}), branch,
                               repository.tests_root)}};
  const bool writes = options[opt::kWrite];
  const bool is_set_up = writes && !repository.our_workflows.empty();
  if (is_set_up) {
    context.out << "Added no workflow for the tests: flaky-detector is in "
                << join(repository.our_workflows, ", ") << " already.\n";
  } else if (!suites.empty()) {
    files.push_back({.path = ".github/workflows/flaky-tests.yml",
                     .after = setup::tests_workflow(suites, action, branch)});
  }
  if (!writes || !repository.has_schedule) {
    files.push_back({.path = ".github/workflows/flaky-quarantine.yml",
                     .after = setup::quarantine_workflow(suites, action)});
  }
  if (writes) {
    write_new_files(std::move(files), root, tree, context);
  } else {
    for (const source::FileEdit& file : files)
      context.out << "\n# ==> " << file.path << " <==\n" << *file.after;
  }
  if (!is_set_up) print_steps_to_paste(repository, action, context);
  context.out << std::flush;

  log::info("");
  for (const std::string& note : repository.notes) log::info(note);
  if (!is_set_up) advise(repository);
  if (action.starts_with(kPlaceholder)) {
    log::warn(
        "Replace OWNER in the workflows with whoever released your copy, or name it with "
        "--action OWNER/REPO.");
  }
  if (!writes) log::info("Nothing was written. With --write, the files that are missing will be.");
  return ExitCode::ok;
}

}  // namespace

Command init_command(const std::string& released_from) {
  return {
      .name = "init",
      .summary = "print or write workflows around your test commands",
      .max_operands = 0,
      .yields_to_a_path = true,
      .options = {{opt::kWrite, "", "", "Write the files, but none that exists already."},
                  {opt::kAction, "OWNER/REPO[@REF]", "",
                   "Where the actions are; by default where your workflows or this release say."},
                  {opt::kDefaultBranch, "NAME", "", "The default branch; by default git's."},
                  repository_options().front()},
      .run = [released_from](const Options& options, const Context& context) {
        return run_init(options, context, released_from);
      }};
}

}  // namespace flaky::app
