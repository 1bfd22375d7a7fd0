#include "action/step.hpp"

#include <fmt/format.h>

#include <tuple>

#include "pipeline/local_history.hpp"
#include "reports/discovery.hpp"
#include "settings/file.hpp"
#include "settings/github_options.hpp"
#include "settings/judging_options.hpp"
#include "settings/model_options.hpp"
#include "settings/running_options.hpp"
#include "settings/trust.hpp"
#include "support/log.hpp"
#include "support/or_warn.hpp"

namespace flaky::action {
namespace {

/// Whether the base's `reports` setting matches any file. Searches only if the checkout's differs.
bool base_finds_reports(const Step& step, const SettingsVersions& versions) {
  const auto patterns_of = [](const SettingsFile& file) {
    return file.value_of(opt::kReports.name).value_or("");
  };
  const std::string patterns = patterns_of(versions.base);
  if (step.runs_tests() || patterns == patterns_of(*versions.own)) return false;
  // If the base's file is unread or has a bad line, its patterns may have been lost.
  if (patterns.empty()) {
    return versions.base_unread.empty() && versions.base.problems.empty() &&
           !reports::find_usual_reports(step.event.workspace).empty();
  }
  const auto lines = split(patterns, '\n');
  try {
    return !reports::expand_globs(step.event.workspace, {lines.begin(), lines.end()}).empty();
  } catch (const UsageError&) {
    return false;
  }
}

}  // namespace

Step::Step(const Context& outside)
    : context{outside},
      inputs{read_action_inputs(context.environment)},
      event{github::read_event(context.environment, context.now)},
      test_outcome{inputs[opt::kTestOutcome]},
      leg{read_leg(inputs)},
      session{connect_github(
          inputs, context,
          {.api_url = event.api_url,
           .repository = event.repository,
           .token = inputs.given(opt::kToken) ? inputs[opt::kToken]
                                              : context.environment.get("GITHUB_TOKEN"),
           .dry_run = inputs[opt::kDryRun]},
          event.server_url)},
      checkout{event.workspace},
      files{context.environment, event.workspace, from_workspace(inputs[opt::kOutputDir])} {
  read_inputs();
  if (inputs[opt::kFailOn] != judge::FailOn::never && !knows_test_outcome(inputs)) {
    throw UsageError{
        "The input 'fail-on' needs 'test-outcome', or a test step that crashed could pass. Give "
        "the test step `id: tests`, and this one `test-outcome: ${{ steps.tests.outcome }}`."};
  }
  or_warn(warnings, "Cannot look up this run.", [&] { github::complete_event(event, client()); });
  read_base_settings();
  read_inputs();
  collecting.checkout = pipeline::open_checkout(event.workspace);
  fail_on = choose_step_gate(inputs, event.relayed() || keeps_quarantine());
}

void Step::read_inputs() {
  policy = read_policy(inputs);
  policy.now = context.now;
  policy.default_branch = event.default_branch;
  collecting = read_collect_settings(inputs);
  collecting.upload = inputs[opt::kUpload];
  quarantining = read_quarantine_settings(inputs);
  std::ignore = inputs[opt::kDigestDays];
  if (runs_tests()) std::ignore = read_proof_settings(inputs);
  model = open_model(inputs, context);
}

void Step::read_base_settings() {
  SettingsVersions versions{
      .base_name = base_branch().empty() ? "the default branch" : base_branch(),
      // `workflow_run` and `pull_request_target` normally check out the base, not a change.
      .own_is_a_change = event.checks_out_a_change(),
      .can_gate = knows_test_outcome(inputs)};
  try {
    versions.base = parse_settings(read_base_file(kSettingsPath).value_or(""));
  } catch (const Error& error) {
    versions.base_unread = error.what();
  }
  if (auto text = checkout.read(std::string{kSettingsPath})) {
    versions.own = parse_settings(std::move(*text));
    versions.base_finds_reports = base_finds_reports(*this, versions);
    if (versions.own_is_a_change && !versions.own->problems.empty()) {
      const auto& [line, message] = versions.own->problems.front();
      log::error_at(kSettingsPath, line, message);
    }
  }
  apply_settings(choose_settings(versions, inputs),
                 fmt::format("{} on {}", kSettingsPath, versions.base_name), inputs);
}

bool Step::keeps_quarantine() const {
  if (inputs[opt::kQuarantine] == When::automatic) return is_weekly();
  return inputs[opt::kQuarantine] == When::always && !event.fork;
}

RunInfo Step::own_run() const {
  RunInfo run = event.subject;
  run.variant = leg.variant;
  return run;
}

github::ActionsStore Step::run_store() const {
  if (!collecting.upload) return session.run_store(event.default_branch);
  return session.run_store(event.default_branch,
                           github::UploadService::find(client(), context.environment, context.now));
}

std::optional<std::string> Step::read_base_file(std::string_view path) const {
  return session.repository().read_file(path, base_branch(), event.default_branch);
}

const std::vector<std::string>& Step::ancestors() {
  if (!ancestors_) ancestors_ = github::find_ancestors(client(), event);
  return *ancestors_;
}

source::ChangedFiles Step::read_changes() {
  return github::read_changes(client(), event, checkout);
}

std::string Step::from_workspace(std::string_view path) const {
  return github::from_workspace(path, context.environment);
}

}  // namespace flaky::action
