#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <memory>

#include "action/step.hpp"
#include "collect/collector.hpp"
#include "collect/settings.hpp"
#include "github/actions_store.hpp"
#include "github/git_repository.hpp"
#include "judge/gate.hpp"
#include "judge/run_facts.hpp"
#include "pipeline/pipeline.hpp"
#include "settings/option_keys.hpp"
#include "support/clock.hpp"
#include "support/or_warn.hpp"
#include "support/text.hpp"

namespace flaky::action {
namespace {

constexpr std::string_view kHistoryFile = "history.fdh";

/// Looking up the caller costs a request, so do it only if `results` may need to be distinguished
/// from those of another call of the same workflow.
JobCall find_job_call(const Step& step, const History& results, std::vector<Warning>& warnings) {
  const std::int64_t id = step.job_id();
  JobCall call{.id = fmt::format("{} {}", id, step.context.environment.get("GITHUB_ACTION"))};
  const std::string workflow = step.inputs[opt::kJobWorkflow];
  const bool is_direct =
      contains(workflow, step.event.repository + "/" + step.event.subject.workflow + "@");
  const bool is_called = !is_direct && contains(workflow, "@");
  const bool has_incidents =
      std::ranges::any_of(results.runs, [](const Run& run) { return !run.incidents.empty(); });
  if (id == 0 || is_direct || step.event.relayed()) return call;
  if (has_incidents || step.event.run_attempt > 1 || (is_called && step.event.trusted)) {
    or_warn(warnings, "Cannot tell which call of its workflow this job belongs to.",
            [&] { call.caller = github::caller_of_job(step.client(), id); });
  }
  return call;
}

/// Whether the reports in the artifacts may be another job's or attempt's. If this test step died
/// with no report, their known flakes must not excuse it.
bool may_be_anothers(const Step& step, const History& from_artifacts) {
  const collect::Leg& leg = step.leg;
  const auto is_ours = [&](const Run& run) {
    return run.info.attempt == step.event.subject.attempt &&
           (leg.variant.empty() || run.info.variant == leg.variant) &&
           (leg.shard.empty() || run.shards.contains(leg.shard));
  };
  return step.test_outcome != judge::TestOutcome::success && !from_artifacts.runs.empty() &&
         (step.inputs.given(opt::kReports) || std::ranges::none_of(from_artifacts.runs, is_ours));
}

collect::Subject subject_of(Step& step) {
  collect::Subject subject = step.event.subject_to_collect();
  subject.leg = step.leg;
  subject.ancestors = [&] { return step.ancestors(); };
  subject.needs_every_run =
      step.keeps_quarantine() || (step.is_weekly() && step.inputs.given(opt::kWebhook));
  return subject;
}

/// The history in the repository's artifacts and on its history branch.
class ArtifactHistory : public pipeline::HistoryStore {
 public:
  explicit ArtifactHistory(Step& step) : step_{step} {}

  Past load(judge::CurrentRun& current) override {
    std::vector<Warning> warnings;
    if (!step_.runs_tests()) note_own_job(current.runs, warnings);
    collect::Collected collected = step_.runs_tests() ? collector_.preview(std::move(current.runs))
                                                      : collector_.collect(std::move(current.runs));
    std::ranges::move(collected.warnings, std::back_inserter(warnings));
    judge::Observations& observed = current.observed;
    observed.unreadable_reports += collected.current_incomplete ? 1 : 0;
    observed.reports_may_be_anothers =
        !step_.reports_on_disk && may_be_anothers(step_, collected.current);
    observed.history_unread = !collected.history_read || collected.lacks_needed_runs;
    current.runs = std::move(collected.current);
    step_.is_another_legs_turn =
        step_.event.trusted && !collected.updates_history && collected.history_read;
    return {std::move(collected.past),
            collected.history_read,
            collected.partial,
            {std::move(warnings), std::move(collected.notices)}};
  }

  pipeline::Messages store(Additions additions) override {
    pipeline::Messages messages;
    if (additions.proved) {
      note_own_job(*additions.proved, messages.warnings);
      messages.add({collector_.collect(std::move(*additions.proved)).warnings});
    }
    collector_.add_to_own_run(additions.renames);
    collector_.add_to_every_variant(additions.gate);
    collect::StoreResult stored = collector_.store(step_.files.path_for(kHistoryFile));
    step_.files.hand_over("history-file", kHistoryFile);
    messages.add({std::move(stored.warnings), std::move(stored.notices)});
    return messages;
  }

 private:
  void note_own_job(History& own, std::vector<Warning>& warnings) {
    const JobCall call = find_job_call(step_, own, warnings);
    for (Run& run : own.runs) note_job(run, call);
    step_.caller = call.caller;
  }

  Step& step_;
  github::ActionsStore artifacts_ = step_.run_store();
  github::GitRepository repository_ = step_.session.repository();
  collect::Collector collector_{artifacts_,        repository_,      system_clock(),
                                subject_of(step_), step_.collecting, step_.context.now};
};

}  // namespace

std::unique_ptr<pipeline::HistoryStore> artifact_history(Step& step) {
  return std::make_unique<ArtifactHistory>(step);
}

}  // namespace flaky::action
