#include <algorithm>
#include <future>

#include "app/commands.hpp"
#include "app/files.hpp"
#include "app/github_flags.hpp"
#include "judge/gate.hpp"
#include "judge/policy.hpp"
#include "judge/run_facts.hpp"
#include "pipeline/known_tests.hpp"
#include "pipeline/local_change.hpp"
#include "pipeline/local_history.hpp"
#include "pipeline/pipeline.hpp"
#include "pipeline/repositories.hpp"
#include "publish/quarantine/job.hpp"
#include "render/console.hpp"
#include "render/json.hpp"
#include "render/report.hpp"
#include "reports/inputs.hpp"
#include "reports/report.hpp"
#include "settings/judging_options.hpp"
#include "settings/option_keys.hpp"
#include "settings/options.hpp"
#include "source/changed_lines.hpp"
#include "source/locate.hpp"
#include "source/source_tree.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/filesystem.hpp"
#include "support/log.hpp"

namespace flaky::app {
namespace {

OptionList current_run_options() {
  return {
      {.name = opt::kCurrent,
       .value = "PATH",
       .help = "The run whose failures to judge: a report, a zip or a folder.",
       .repeatable = true},
      {opt::kBaseBranch, "NAME", "",
       "The branch that the current run's pull request targets, if not the default branch."},
      {opt::kDiff, "FILE", "",
       "The change as a unified diff, which tells what tests it edits, adds and removes."},
      {opt::kQuarantineList, "FILE", "",
       "The base branch's quarantine list, in place of the working tree's."},
  };
}

judge::CurrentRun read_current_run(const Options& options, pipeline::Job& job) {
  std::vector<fs::path> paths;
  std::size_t missing = 0;
  for (const std::string& path : options[opt::kCurrent]) {
    // With a gate, a missing report fails the gate instead of being an error.
    if (job.fail_on != judge::FailOn::never && !fs::exists(path)) {
      job.messages.warnings.push_back({path, "not found; did the tests write their report?"});
      ++missing;
    } else {
      paths.emplace_back(path);
    }
  }
  const auto checkout = pipeline::open_checkout(options[opt::kRepoRoot]);
  reports::Reading reading = reports::read_run(
      paths,
      {.step_succeeded = options[opt::kTestOutcome] == judge::TestOutcome::success,
       .names_crashes = true,
       .packages = {checkout.get()}},
      read_limits(options));
  source::add_statements(reading.history, *job.project.tree);
  job.messages.add({std::move(reading.warnings)});
  const bool one_shard =
      !reading.history.runs.empty() && reading.history.runs.front().shards.size() == 1;
  const bool several = reading.history.runs.size() > 1;
  // A folder that is not itself a run may hold one folder for each leg, even if only one leg
  // reported.
  const bool holds_legs = std::ranges::any_of(paths, [](const fs::path& path) {
    return fs::is_directory(path) && !fs::exists(path / "run.json") &&
           !fs::exists(path / "run/run.json");
  });
  const bool all_variants = several || (holds_legs && !reading.history.runs.empty() &&
                                        !reading.history.runs.front().info.variant.empty());
  return {.runs = std::move(reading.history),
          .observed = {.test_outcome = options[opt::kTestOutcome],
                       .unreadable_reports = reading.unreadable + missing,
                       .one_shard = one_shard && !several},
          .all_variants = all_variants,
          .base_branch = options[opt::kBaseBranch]};
}

source::ChangedFiles read_diff(const std::string& path, source::SourceTree& tree) {
  std::string text = read_file(path);
  try {
    reports::decode_text(text);
    return source::from_root_of(source::changed_files(text), tree.paths());
  } catch (const Error& error) {
    throw Error{"--diff " + path + ": " + error.what()};
  }
}

std::optional<std::string> given_quarantine_list(const Options& options) {
  if (!options.given(opt::kQuarantineList)) return std::nullopt;
  return read_file(options[opt::kQuarantineList]);
}

void print_findings(Repositories repositories, const Options& options, const Context& context) {
  const Format format = options[opt::kFormat];
  if (format == Format::json) {
    render::write_report(context.out, repositories);
  } else if (format == Format::markdown) {
    context.out << render::summary(repositories);
  } else if (format == Format::html) {
    context.out << render::html(repositories);
  } else if (format == Format::csv) {
    context.out << render::csv(repositories, options[opt::kTable]);
  } else {
    context.out << render::console(
        repositories,
        {.flips_only = options[opt::kRule] == judge::Rule::flips,
         .all_tests = options[opt::kAll],
         .narrowed = options.given(opt::kOwner) || options.given(opt::kSince)},
        {context.colour});
  }
}

void write_badge(Repositories repositories, const Options& options) {
  if (const std::string file = options[opt::kBadge]; !file.empty())
    write_file(file, render::badge(repositories, file));
}

void print_with_quarantine(QuarantineRequest::Mode mode, const publish::QuarantineJob& job,
                           const Options& options, const Context& context) {
  const Format format = options[opt::kFormat];
  if (format != Format::json) print_findings(job.findings, options, context);
  const publish::QuarantineResult result = run_quarantine(mode, job, options, context);
  if (format == Format::json) {
    render::write_report(context.out, job.findings,
                         {{"quarantine", publish::quarantine_json(result)}});
  } else if (format == Format::text || format == Format::markdown) {
    context.out << '\n' << publish::quarantine_text(result);
  } else {
    log::info(result.summary);
  }
}

void check_options(const Options& options, bool quarantines) {
  if (options[opt::kFailOn] != judge::FailOn::never && !options.given(opt::kCurrent))
    throw UsageError{"--fail-on needs --current, the run that it is to judge."};
  if ((quarantines || options.given(opt::kCurrent)) &&
      (options.given(opt::kOwner) || options.given(opt::kSince))) {
    throw UsageError{
        "--owner and --since are for reports. A gate or a quarantine needs every test and run."};
  }
  if (options.given(opt::kTable) && options[opt::kFormat] != Format::csv)
    throw UsageError{"--table needs --format csv."};
}

/// `scan` with no current run and no quarantine, which may cover several repositories.
ExitCode report(source::LocalTree& tree, const Options& options, const Context& context) {
  pipeline::Project project = read_project(options, tree);
  project.policy.all_tests = options[opt::kAll];
  project.notes_for_all = options.given(opt::kOwner);
  auto readings =
      read_repositories(options.operands, options, reports::RepositoryDetection::by_links_too);
  project.policy.since = read_since(options, pipeline::end_of(readings));
  std::vector<Findings> all =
      pipeline::assess_repositories(std::move(readings), project, options[opt::kRepoRoot],
                                    context.environment, given_quarantine_list(options));
  Findings& first = all.front();
  first.warnings.insert(first.warnings.end(), options.settings.warnings.begin(),
                        options.settings.warnings.end());
  pipeline::narrow_to_owners(all, options[opt::kOwner]);
  if (all.size() == 1) {
    const ShellIssueLinks tracker{options, context, tree, first};
  }
  pipeline::log_warnings(first.warnings);
  print_findings(all, options, context);
  write_badge(all, options);
  return ExitCode::ok;
}

/// Prints the findings, and does what the quarantine's flags ask.
class ScanPrinter : public pipeline::Publisher {
 public:
  ScanPrinter(const Options& options, const Context& context, const pipeline::Project& project,
              std::optional<QuarantineRequest> request)
      : options_{options}, context_{context}, project_{project}, request_{std::move(request)} {}

  void publish(pipeline::Result& result) override {
    Findings& findings = result.findings;
    const ShellIssueLinks tracker{options_, context_, *project_.tree, findings};
    if (request_ && tracker.links && tracker.links->failed()) request_->settings.issues = false;
    pipeline::log_warnings(findings.warnings);
    if (request_) {
      print_with_quarantine(
          request_->mode,
          {findings, project_.policy, request_->settings, !result.history_partial, context_.now},
          options_, context_);
    } else {
      print_findings(findings, options_, context_);
    }
    write_badge(findings, options_);
  }

 private:
  const Options& options_;
  const Context& context_;
  pipeline::Project project_;
  std::optional<QuarantineRequest> request_;
};

ExitCode run_scan(const Options& options, const Context& context) {
  auto request = read_quarantine_request(options);
  source::LocalTree tree{options[opt::kRepoRoot]};
  check_options(options, request.has_value());
  const bool has_current = options.given(opt::kCurrent);
  if (!request && !has_current) return report(tree, options, context);
  pipeline::Job job = read_job(options, tree);
  job.project.policy.all_tests = options[opt::kAll];
  job.may_lack_reports = !has_current;
  pipeline::LocalHistory history{std::async(
      std::launch::deferred, [&] { return read_history(options.operands, options, has_current); })};
  pipeline::LocalChange change{options[opt::kRepoRoot], tree, job.project.tests_root,
                               context.environment};
  change.quarantine_list = given_quarantine_list(options);
  if (has_current) job.current = read_current_run(options, job);
  if (has_current && options.given(opt::kDiff)) change.files = read_diff(options[opt::kDiff], tree);
  ScanPrinter printer{options, context, job.project, std::move(request)};
  return exit_status(pipeline::run_pipeline(std::move(job), change, history, printer));
}

}  // namespace

Command scan_command() {
  return {
      .name = "scan",
      .operands = "INPUT...",
      .summary = "find flaky tests in reports, zips, folders and history files",
      .min_operands = 1,
      .options = concat(
          {policy_options(),
           format_option({"text", "json", "markdown", "html", "csv"}),
           {{opt::kAll, "", "", "List healthy tests too."},
            owner_option(),
            {opt::kSince, "WHEN", "",
             "Report on the time since a date, or on the last 30d or 4w. By default, costs cover "
             "the window."},
            {opt::kTable, "TABLE", "tests", "What the rows of the CSV are.", opt::kTable.words()},
            {opt::kBadge, "FILE", "",
             "Also write a badge: SVG or, for a .json name, a Shields.io endpoint."}},
           current_run_options(),
           gate_options(),
           quarantine_flags(),
           ShellIssueLinks::options(),
           repository_options(),
           limit_options()}),
      .run = run_scan};
}

}  // namespace flaky::app
