#include "app/commands/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <future>
#include <ostream>

#include "app/common_options.hpp"
#include "app/identities.hpp"
#include "app/option_keys.hpp"
#include "app/proving.hpp"
#include "app/read_history.hpp"
#include "app/settings/from_shell.hpp"
#include "collect/history_file.hpp"
#include "execute/local_change.hpp"
#include "history/merge.hpp"
#include "quarantine/list.hpp"
#include "render/console.hpp"
#include "render/json.hpp"
#include "render/summary.hpp"
#include "source/local_tree.hpp"
#include "support/log.hpp"

namespace flaky::app {
namespace {
namespace running {

namespace fs = std::filesystem;

constexpr Days kKept{90};

/// A folder that is both read and written grows by each run. Nothing where it is not.
std::optional<History> history_to_keep(const Options& options, const fs::path& results,
                                       const History& past) {
  const auto is_results = [&](const std::string& input) { return fs::equivalent(input, results); };
  return std::ranges::any_of(options[opt::kHistory], is_results) ? std::optional{past}
                                                                 : std::nullopt;
}

void add_to_history(History past, History run, const Triage& triage, const fs::path& results,
                    const Limits& limits, Timestamp now) {
  for (Run& own : run.runs) own.named.merge(gate_note(triage));
  History all = history::merge({std::move(past), std::move(run)});
  std::erase_if(all.runs, std::mem_fn(&Run::is_empty));
  if (!all.runs.empty())
    collect::add_to_history_file(results / "history.fdh", {std::move(all)}, limits, kKept, now);
}

struct Before {
  reports::Reading past;
  execute::LocalChange local;
  std::optional<std::string> quarantine_list;
};

Before look_around(const Options& options, const source::Git& git,
                   const execute::ChangeHints& hints, source::SourceTree& tree) {
  source::Locator locator{tree, options[opt::kTestsRoot]};
  Before before{.local = execute::read_local_change(git, locator, hints)};
  before.local.change.run.variant = options[opt::kVariant];
  // From the base, so that a change cannot excuse itself.
  const std::string& base = before.local.base_commit;
  before.quarantine_list = base.empty() ? tree.read(std::string{quarantine::kListPath})
                                        : git.file_at(base, quarantine::kListPath);
  before.past = read_earlier_runs(options);
  return before;
}

void print(const Findings& findings, const Options& options, const Context& context) {
  log_warnings(findings.warnings);
  const Format format = options[opt::kFormat];
  if (format == Format::json) {
    render::write_report(context.out, findings);
  } else if (format == Format::markdown) {
    context.out << render::summary(findings);
  } else {
    for (const std::string& notice : findings.notices) log::info(notice);
    context.out << '\n' << render::console_triage(*findings.current, {context.colour});
  }
}

ExitCode run_tests(const Options& options, const Context& context) {
  source::LocalTree tree{options[opt::kRepoRoot]};
  Assessment assessment{.policy = read_policy(options),
                        .fail_on = options[opt::kFailOn],
                        .tree = &tree,
                        .tests_root = options[opt::kTestsRoot]};
  const execute::ProofSettings proving = read_proof_settings(options);
  execute::SessionSettings settings = read_session_settings(options, context, options.command, ".");
  settings.checkout = open_checkout(options[opt::kRepoRoot]);
  settings.labels = {options[opt::kVariant]};
  if (options[opt::kFormat] != Format::text) settings.output = Program::Output::standard_error;
  const source::Git git{options[opt::kRepoRoot], context.environment};
  const execute::ChangeHints hints = read_change_hints(options, context, git);
  const fs::path results = make_results_folder(options);

  execute::Session session{std::move(settings)};
  auto looking =
      std::async(std::launch::async, [&] { return look_around(options, git, hints, tree); });
  execute::Round first = session.run({});
  auto [past, local, quarantine_list] = looking.get();
  assessment.policy.default_branch = local.default_branch;
  assessment.quarantine_list = std::move(quarantine_list);
  assessment.past = std::move(past.history);
  note_renames_in_clone(assessment.past, nullptr, assessment.policy, options[opt::kRepoRoot],
                        assessment.tests_root, context.environment);
  assessment.warnings = std::move(past.warnings);
  const std::string shard = hints.job ? hints.job->shard : "";
  ProvedRun proved = prove_run(session, std::move(first), proving, assessment.past, assessment,
                               local.change, shard);
  write_proved_run(proved, results / "run");

  if (local.base_is_lost) {
    assessment.warnings.push_back(
        {.message = "The commit that this change started from was not found, so the tests that it "
                    "adds or edits are not known. Fetch it, and name it with --base."});
  }
  const bool history_unread =
      past.unreadable_histories > 0 || (assessment.past.runs.empty() && past.unreadable > 0);
  auto kept = history_unread ? std::nullopt : history_to_keep(options, results, assessment.past);
  assessment.commands = {execute::arguments_for(session.settings())};
  assessment.current = {.runs = proved.run,
                        .observed = {.one_shard = !shard.empty(),
                                     .history_unread = history_unread,
                                     .changes_unknown = local.base_is_lost},
                        .base_branch = local.change.base_branch,
                        .reruns = std::move(proved.reruns)};
  note_settings(options, assessment);
  Findings findings = assess(std::move(assessment));
  if (kept)
    add_to_history(std::move(*kept), std::move(proved.run), *findings.current, results,
                   read_limits(options), context.now);
  findings.notices = std::move(proved.notices);
  findings.current->fix_checks = std::move(proved.fix_checks);
  print(findings, options, context);
  if (session.signal() != 0) return interrupted_by(session.signal());
  return findings.current->gate_fails() ? ExitCode::gate_failed : ExitCode::ok;
}

}  // namespace running
}  // namespace

Command run_command() {
  Option gate = gate_options().front();
  gate.fallback = "new-failures";
  return {.name = "run",
          .summary = "run the tests, and prove each failure flaky or real by running it again",
          .max_operands = 0,
          .takes_command = true,
          .yields_to_a_path = true,
          .options =
              concat({{{.name = opt::kHistory,
                        .value = "INPUT",
                        .help = "Earlier runs. The output folder, given here, keeps them too.",
                        .repeatable = true},
                       {opt::kBase, "REF", "",
                        "What the change is measured against; by default, what CI or git tells."},
                       gate,
                       reports_option()},
                      proof_options(),
                      results_options(),
                      format_option({"text", "json", "markdown"}),
                      policy_options(),
                      repository_options(),
                      limit_options()}),
          .run = running::run_tests};
}

}  // namespace flaky::app
