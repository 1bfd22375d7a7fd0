#include <algorithm>
#include <future>

#include "app/commands.hpp"
#include "app/files.hpp"
#include "pipeline/local_change.hpp"
#include "pipeline/local_history.hpp"
#include "pipeline/pipeline.hpp"
#include "pipeline/proving.hpp"
#include "render/console.hpp"
#include "render/json.hpp"
#include "render/report.hpp"
#include "settings/from_shell.hpp"
#include "settings/judging_options.hpp"
#include "settings/option_keys.hpp"
#include "settings/options.hpp"
#include "settings/running_options.hpp"
#include "source/source_tree.hpp"
#include "support/filesystem.hpp"
#include "support/log.hpp"
#include "support/process.hpp"

namespace flaky::app {
namespace {

class Printer : public pipeline::Publisher {
 public:
  Printer(Format format, const Context& context) : format_{format}, context_{context} {}

  void publish(pipeline::Result& result) override {
    const Findings& findings = result.findings;
    pipeline::log_warnings(findings.warnings);
    if (format_ == Format::json) {
      render::write_report(context_.out, findings);
    } else if (format_ == Format::markdown) {
      context_.out << render::summary(findings);
    } else {
      for (const std::string& notice : findings.notices) log::info(notice);
      context_.out << '\n' << render::console_triage(*findings.current, {context_.colour});
    }
  }

 private:
  Format format_;
  const Context& context_;
};

pipeline::LocalHistory open_history(const Options& options,
                                    const pipeline::ResultsFolder& results) {
  // If the results folder is also given as `--history`, add this run to it.
  const bool keeps = std::ranges::any_of(options[opt::kHistory], [&](const std::string& input) {
    std::error_code absent;
    return fs::equivalent(input, results.path(), absent);
  });
  return pipeline::LocalHistory{
      std::async(std::launch::async, [&] { return read_earlier_runs(options); }),
      keeps ? std::optional{results} : std::nullopt};
}

ExitCode run_tests(const Options& options, const Context& context) {
  source::LocalTree tree{options[opt::kRepoRoot]};
  pipeline::Job job = read_job(options, tree);
  pipeline::TestRun tests{.session = read_test_command(options, context),
                          .proof = read_proof_settings(options)};
  if (options[opt::kFormat] != Format::text) tests.session.output = Program::Output::standard_error;
  const pipeline::ChangeHints hints = read_change_hints(options, context);
  const pipeline::ResultsFolder results = open_results(options, context);
  pipeline::LocalHistory history = open_history(options, results);
  pipeline::LocalChange change{options[opt::kRepoRoot], tree, job.project.tests_root,
                               context.environment};
  const pipeline::Position& position = change.locate(hints);
  if (position.head.empty() && position.base_unknown.empty())
    job.messages.notices.push_back("The change is unknown, so edited tests are not repeated. " +
                                   change.git().problem());
  tests.info = position.run;
  tests.info.variant = options[opt::kVariant];
  tests.shard = hints.job ? hints.job->shard : "";
  tests.run_folder = results.path() / "run";
  job.project.policy.default_branch = position.default_branch;
  job.current = {.observed = {.one_shard = !tests.shard.empty()},
                 .base_branch = position.base_branch};
  job.tests = std::move(tests);
  Printer printer{options[opt::kFormat], context};
  return exit_status(pipeline::run_pipeline(std::move(job), change, history, printer));
}

}  // namespace

Command run_command() {
  Option gate = gate_options().front();
  gate.fallback = "new-failures";
  return {
      .name = "run",
      .summary = "run the tests, and prove each failure flaky or real",
      .max_operands = 0,
      .takes_command = true,
      .yields_to_a_path = true,
      .options = concat(
          {{{.name = opt::kHistory,
             .value = "INPUT",
             .help = "Earlier runs. Name the output folder here to build up a history in it.",
             .repeatable = true},
            {opt::kBase, "REF", "",
             "The commit or branch to compare the change with; by default, found from CI or git."},
            gate,
            reports_option()},
           proof_options(),
           results_options(),
           format_option({"text", "json", "markdown"}),
           policy_options(),
           repository_options(),
           limit_options()}),
      .run = run_tests};
}

}  // namespace flaky::app
