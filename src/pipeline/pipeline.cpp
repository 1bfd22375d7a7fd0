#include "pipeline/pipeline.hpp"

#include <future>

#include "history/cells.hpp"
#include "judge/missing_tests.hpp"
#include "model/run.hpp"
#include "pipeline/assess.hpp"
#include "support/or_warn.hpp"

namespace flaky::pipeline {
namespace {

/// One pass through the pipeline. Each step is a method, in the order in which they run.
class Pipeline {
 public:
  Pipeline(Job job, ChangeSource& change, HistoryStore& store)
      : job_{std::move(job)}, change_{change}, store_{store} {}

  Result run() && {
    read_quarantine_list();
    if (job_.tests) start_tests();
    HistoryStore::Past past = store_.load(current_);
    messages_.add(std::move(past.messages));
    result_.history_read = past.read;
    result_.history_partial = past.partial;
    result_.has_reports = !current_.runs.runs.empty();
    additions_.renames =
        change_.note_renames(past.runs, current_.runs, job_.project.policy, messages_.warnings);
    if (!job_.tests && needs_changes(past.runs)) read_changes();
    read_ancestors();
    weigh_settings();
    KnownTests known{std::move(past.runs), current_, list_.text, job_.project};
    if (job_.tests) prove(known);
    decide_and_store(std::move(known));
    return std::move(result_);
  }

 private:
  /// Reads the list from the base, so that a change cannot excuse itself.
  void read_quarantine_list() {
    current_.observed.quarantine_list_unread =
        !or_warn(messages_.warnings, "Cannot read the quarantine list.",
                 [&] { list_ = change_.read_base_file(quarantine::kListPath); });
  }

  void read_changes() {
    current_.observed.changes_unknown =
        !or_warn(messages_.warnings, "Cannot tell which tests this change edits.",
                 [&] { changes_ = change_.changed_files(); });
  }

  void start_tests() {
    // Read the diff first, since the tests may modify files.
    read_changes();
    job_.tests->session.base = [this] { return change_.base(); };
    current_.runs = proving_.emplace(*job_.tests).first_run();
  }

  [[nodiscard]] bool has_failure() const {
    return std::ranges::any_of(current_.runs.runs, &Run::has_failure);
  }

  [[nodiscard]] bool has_incident() const {
    return std::ranges::any_of(current_.runs.runs,
                               [](const Run& run) { return !run.incidents.empty(); });
  }

  [[nodiscard]] bool needs_changes(const History& past) const {
    if (!change_.is_remote() || has_failure()) return true;
    if (current_.all_variants && !judge::missing_variants(past, current_.runs).empty()) return true;
    if (current_.observed.one_shard) return false;
    if (current_.observed.test_outcome != judge::TestOutcome::success)
      return judge::lacks_any_test(past, current_.runs);
    return std::ranges::any_of(current_.runs.runs,
                               [&](const Run& run) { return judge::lacks_a_shard(past, run); });
  }

  void read_ancestors() {
    if (change_.is_remote() && !(job_.tests ? has_incident() : has_failure())) return;
    if (!or_warn(messages_.warnings,
                 "Can't tell which commit this change was tested on. Re-run this job.",
                 [&] { current_.ancestors = change_.ancestors(); }))
      current_.observed.history_unread = true;
  }

  [[nodiscard]] bool edits(std::string_view path) const {
    return changes_ && changes_->contains(path);
  }

  /// Under `new-failures`, ignore a list that the change edits, so that it cannot excuse itself.
  [[nodiscard]] bool list_counts() const {
    return job_.fail_on != judge::FailOn::new_failures || !list_.from_working_tree ||
           !edits(quarantine::kListPath);
  }

  void weigh_settings() {
    const bool are_the_changes = job_.settings.from_working_tree && edits(kSettingsPath);
    current_.observed.settings_unusable = job_.settings.excuses_nothing || are_the_changes;
    if (!are_the_changes) return;
    messages_.warnings.push_back({std::string{kSettingsPath},
                                  "The change edits the settings, so no failure is excused. Give "
                                  "the base branch's with --settings."});
    // The change may have removed the gate from the settings, so turn it on.
    if (job_.fail_on == judge::FailOn::never && !job_.settings.gate_is_off)
      job_.fail_on = judge::FailOn::new_failures;
  }

  void prove(KnownTests& known) {
    Baseline baseline = change_.baseline();
    baseline.is_excused =
        is_proposed(job_.tests->info) && job_.fail_on != judge::FailOn::unquarantined;

    ProvedRun proved = proving_->prove(known, current_, changes_, job_.project, baseline);
    result_.signal = proving_->signal();
    job_.project.commands = proving_->commands();
    messages_.add({std::move(proved.warnings), std::move(proved.notices)});
    fix_checks_ = std::move(proved.fix_checks);
    History lined_up = proved.run;
    if (!lined_up.runs.empty()) {
      lined_up.runs.front().info = current_.runs.runs.front().info;
      history::join_cells(lined_up, lined_up.runs.front().named, additions_.renames);
    }
    current_.runs = known.with_known_ids(std::move(lined_up));
    for (JudgedFailure& failure : proved.reruns.failures) failure.test = known.id_of(failure.test);
    current_.reruns = std::move(proved.reruns);
    additions_.proved = std::move(proved.run);
    proving_.reset();
  }

  void decide_and_store(KnownTests known) {
    const bool has_gate = job_.fail_on != judge::FailOn::never;
    const bool may_excuse = has_gate && has_incident();
    std::optional<RunToJudge> subject;
    if (has_gate || !job_.may_lack_reports || result_.has_reports ||
        current_.observed.unreadable_reports > 0) {
      const bool counts = list_counts();
      subject = {std::move(current_), std::move(changes_).value_or(source::ChangedFiles{}),
                 job_.fail_on, counts};
    }
    // Judge and store in parallel. Storing waits only if it has to record the gate's result.
    Findings& findings = result_.findings;
    auto judged = std::async(std::launch::async, [&] {
      findings = assess(std::move(known), job_.project, subject ? &*subject : nullptr);
    });
    if (may_excuse) {
      judged.wait();
      if (findings.current) additions_.gate = gate_note(*findings.current);
    }
    Messages stored = store_.store(std::move(additions_));
    judged.get();
    if (findings.current) findings.current->fix_checks = std::move(fix_checks_);
    messages_.add({std::move(findings.warnings), std::move(findings.notices)});
    messages_.add(std::move(stored));
    findings.warnings = std::move(messages_.warnings);
    findings.notices = std::move(messages_.notices);
  }

  Job job_;
  ChangeSource& change_;
  HistoryStore& store_;
  judge::CurrentRun& current_ = job_.current;
  Messages& messages_ = job_.messages;
  ChangeSource::BaseFile list_;
  std::optional<source::ChangedFiles> changes_;
  std::optional<Proving> proving_;
  std::vector<FixCheck> fix_checks_;
  HistoryStore::Additions additions_;
  Result result_;
};

}  // namespace

Result run_pipeline(Job job, ChangeSource& change, HistoryStore& store, Publisher& publisher) {
  Result result = Pipeline{std::move(job), change, store}.run();
  publisher.publish(result);
  return result;
}

}  // namespace flaky::pipeline
