#include "quarantine/evidence.hpp"

#include <algorithm>
#include <utility>

#include "judge/judge.hpp"
#include "quarantine/hidden_state.hpp"
#include "quarantine/plan.hpp"
#include "source/words.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::quarantine {
namespace {

constexpr std::string_view kSourceKey = "source";

}  // namespace

Evidence::Evidence(const Findings& findings, judge::Policy policy, const List& list)
    : findings_{&findings} {
  auto released = follow_renames(list, findings).list.release_dates();
  if (policy.released == released) {
    judgement_ = findings.judgement;
  } else {
    policy.released = std::move(released);
    judgement_ = judge::judge(history(), policy);
  }
  for (TestIndex test = 0; test < history().tests.size(); ++test) {
    indices_.emplace(history().tests[test].id, test);
  }
  for (std::size_t at = 0; at < judgement_.verdicts.size(); ++at) {
    verdicts_.emplace(judgement_.verdicts[at].test, at);
  }
  for (std::size_t at = 0; at < judgement_.groups.size(); ++at) {
    if (history().signatures[judgement_.groups[at].signature].empty()) continue;
    for (const TestIndex test : judgement_.groups[at].tests) groups_.emplace(test, at);
  }
  for (const Run& run : history().runs) {
    if (!run.info.commit.empty()) commits_.emplace(run.info.commit, run.info.started_at);
    if (run.info.pull_request) pull_requests_.emplace(*run.info.pull_request, run.info.started_at);
  }
}

TestIndex Evidence::index_of(std::string_view id) const {
  const auto found = indices_.find(id);
  return found == indices_.end() ? kNoTest : found->second;
}

Test Evidence::test_of(const Entry& entry) const {
  if (const TestIndex test = index_of(entry.id); test != kNoTest) return history().tests[test];
  const auto separator = entry.id.find("::");
  const auto marker = source::marker_from_json(entry.marker);
  return {
      .id = entry.id,
      .name_offset = static_cast<std::uint32_t>(separator == std::string::npos ? 0 : separator + 2),
      .runner = marker ? marker->runner : Runner::unknown,
      .file = entry.file};
}

const Verdict* Evidence::verdict_of(TestIndex test) const {
  const auto found = verdicts_.find(test);
  return found == verdicts_.end() ? nullptr : &judgement_.verdicts[found->second];
}

Status Evidence::status_of(TestIndex test) const {
  const Verdict* verdict = verdict_of(test);
  return verdict == nullptr ? Status::healthy : verdict->status;
}

const FailureGroup* Evidence::group_of(TestIndex test) const {
  const auto found = groups_.find(test);
  return found == groups_.end() ? nullptr : &judgement_.groups[found->second];
}

std::vector<Execution> Evidence::executions_of(TestIndex test) const {
  return test == kNoTest ? std::vector<Execution>{} : history().executions_of(test);
}

bool Evidence::on_trunk(const RunInfo& run) const {
  return !is_proposed(run) && (run.branch.empty() || run.branch == judgement_.default_branch);
}

bool Evidence::tests_code_since(const RunInfo& run, Timestamp since) const {
  // Our own branch has markers that the default branch lacks.
  if (run.started_at <= since || run.branch == kQuarantineBranch) return false;
  if (run.attempt > 1) {  // A re-run keeps the commit of its first attempt.
    const auto first = commits_.find(run.commit);
    if (first == commits_.end() || first->second <= since) return false;
  }
  if (on_trunk(run) || change_kind(run) == ChangeKind::merge_group) return true;
  // A pull request's run tests a merge with the base. Other branches may hold much older code.
  return run.event.kind == EventKind::pull_request && run.pull_request &&
         pull_requests_.at(*run.pull_request) > since;
}

bool Evidence::reflects_on(TestIndex test, RunIndex run) const {
  if (std::ranges::binary_search(judgement_.mass_failures, run)) return false;
  const Verdict* verdict = verdict_of(test);
  return on_trunk(history().runs[run].info) ||
         (verdict != nullptr && std::ranges::binary_search(verdict->flaked_in, run));
}

Watch Evidence::watch(const Entry& entry, Timestamp since) const {
  const TestIndex test = index_of(entry.id);
  Watch seen;
  for (const Execution& execution : executions_of(test)) {
    const RunInfo& run = history().runs[execution.run].info;
    if (execution.outcome == Outcome::skipped || !tests_code_since(run, since)) continue;
    if (execution.incident == nullptr) {
      // A pass in a variant where the test never flaked proves nothing.
      if (entry.covers_variant(run.variant) && !run.is_provoked()) ++seen.clean_runs;
    } else if (reflects_on(test, execution.run)) {
      seen.clean_runs = 0;
      const std::string& signature = history().signatures[execution.incident->signature];
      if (entry.signatures.empty() || signature.empty() || entry.lists_signature(signature)) {
        seen.flakes.push_back(execution.run);
      }
    }
  }
  return seen;
}

std::optional<FixCheck> Evidence::proof_of_fix(const Entry& entry) const {
  // The newest check in each variant, since the fix must hold in all of them.
  std::map<std::string_view, const Experiments::DatedCheck*> newest;
  for (auto [next, end] = findings_->experiments.checks.equal_range(entry.id); next != end;
       ++next) {
    const RunInfo& run = next->second.run;
    if (on_trunk(run) && entry.covers_variant(run.variant) &&
        run.started_at >= entry.date.value_or(Timestamp{}))
      newest[run.variant] = &next->second;
  }
  const Verdict* verdict = verdict_of(index_of(entry.id));
  const auto is_unchecked = [&](const std::string& variant) { return !newest.contains(variant); };
  if (newest.empty() || std::ranges::any_of(entry.variants, is_unchecked)) return std::nullopt;
  for (const auto& [variant, dated] : newest) {
    const auto first = commits_.find(dated->run.commit);
    const Timestamp since = first == commits_.end() ? dated->run.started_at : first->second;
    const bool has_flaked =
        verdict != nullptr && std::ranges::any_of(verdict->flaked_in, [&](RunIndex index) {
          const RunInfo& run = history().runs[index].info;
          return tests_code_since(run, since - Timestamp::duration{1});
        });
    if (!dated->check.is_proved() || has_flaked) return std::nullopt;
  }
  return newest.begin()->second->check;
}

std::vector<NewError> Evidence::new_errors(const Entry& entry) const {
  if (entry.signatures.empty()) return {};
  const TestIndex test = index_of(entry.id);
  const Timestamp since = std::max(judgement_.window_start, entry.date.value_or(Timestamp{}));
  std::map<std::string_view, std::vector<RunIndex>> found;
  for (const Execution& execution : executions_of(test)) {
    if (execution.outcome != Outcome::failed || !reflects_on(test, execution.run)) continue;
    const std::string& signature = history().signatures[execution.incident->signature];
    if (history().runs[execution.run].info.started_at >= since &&
        !entry.lists_signature(signature)) {
      found[signature].push_back(execution.run);
    }
  }
  std::vector<NewError> errors;
  errors.reserve(found.size());
  for (auto& [signature, runs] : found) errors.push_back({std::string{signature}, std::move(runs)});
  return errors;
}

bool Evidence::shows_retries(TestIndex test) const {
  const Verdict* verdict = verdict_of(test);
  if (verdict == nullptr || verdict->flaked_in.empty()) return false;
  const Run& run = history().runs[verdict->flaked_in.back()];
  const Incident* newest = run.incident_of(test);
  return newest != nullptr && newest->retries > 0 && !run.info.is_provoked();
}

Absence Evidence::absence(TestIndex test) const {
  constexpr std::uint32_t kTellingRuns = 5;
  constexpr Days kTellingTime{30};
  const std::vector<Run>& runs = history().runs;
  const auto executions = executions_of(test);
  if (executions.empty()) {
    const auto trunk_runs = std::ranges::count_if(
        runs, [&](const Run& run) { return on_trunk(run.info) && !run.info.is_provoked(); });
    return {.runs = static_cast<std::uint32_t>(trunk_runs)};
  }
  const auto on_base =
      std::find_if(executions.rbegin(), executions.rend(),
                   [&](const Execution& each) { return on_trunk(runs[each.run].info); });
  const bool ever_on_base = on_base != executions.rend();
  const Run& last = runs[ever_on_base ? on_base->run : executions.back().run];

  Absence missing;
  const Run* newest = nullptr;
  for (std::size_t at = ever_on_base ? on_base->run + 1 : 0; at < runs.size(); ++at) {
    const Run& run = runs[at];
    if (on_trunk(run.info) && run.info.workflow == last.info.workflow &&
        run.info.variant == last.info.variant && !run.damaged && !run.info.is_provoked() &&
        2 * run.ran.size() >= last.ran.size()) {
      ++missing.runs;
      newest = &run;
    }
  }
  if (missing.runs < kTellingRuns) return missing;
  missing.conclusive =
      !ever_on_base || newest->info.started_at - last.info.started_at >= kTellingTime;
  const std::string_view classname = history().tests[test].classname();
  newest->ran.for_each([&](TestIndex other) {
    missing.conclusive |= !classname.empty() && history().tests[other].classname() == classname;
  });
  return missing;
}

std::optional<source::Marker> marker_of(const Entry& entry) {
  return source::marker_from_json(entry.marker);
}

std::vector<source::Marker> markers_of(const List& list) {
  std::vector<source::Marker> markers;
  for (const auto& [id, entry] : list.tests) {
    if (const auto marker = marker_of(entry)) markers.push_back(*marker);
  }
  return markers;
}

void record_marker(Entry& entry, const source::Marker& marker,
                   const std::optional<std::string>& normalised_code) {
  entry.state = State::marked;
  entry.marker = source::marker_to_json(marker).as_object();
  if (normalised_code) entry.marker[kSourceKey] = short_digest(*normalised_code);
}

SourceFacts::SourceFacts(source::SourceTree& tree, const std::string& tests_root, const List& list)
    : held_{markers_of(list)}, reader_{tree, {.tests_root = tests_root}, held_} {}

Cover SourceFacts::cover(const Test& test, const Entry& entry) {
  if (const auto own = marker_of(entry); own && reader_.is_present(*own)) return {.marker = own};
  const source::Placement tried = reader_.preview(test);
  const bool shared =
      tried.marker && is_among(*tried.marker, held_) && reader_.is_present(*tried.marker);
  return {.marker = shared ? tried.marker : std::nullopt, .foreign = tried.retries_already};
}

std::string SourceFacts::file_to_mark(const Test& test) {
  const auto marker = reader_.preview(test).marker;
  return marker ? marker->file : "";
}

bool SourceFacts::source_changed(const Test& test, const Entry& entry) {
  const std::string was = json_text(entry.marker, kSourceKey);
  const auto now = reader_.normalised_code(test, marker_of(entry));
  return !was.empty() && now && short_digest(*now) != was;
}

bool SourceFacts::follow(const Test& test, Entry& entry, bool is_renamed) {
  const auto marker = marker_of(entry);
  if (!is_renamed && (!marker || reader_.is_present(*marker))) return false;
  const auto definition = find(test).definition;
  if (!definition) return false;
  if (marker) follow_marker(test, *definition, entry);
  if (entry.file.empty() || (!is_renamed && marker == marker_of(entry))) return false;
  return std::exchange(entry.file, definition->path) != definition->path;
}

void SourceFacts::follow_marker(const Test& test, const source::Definition& definition,
                                Entry& entry) {
  const source::Marker old = *marker_of(entry);
  source::Marker moved = old;
  moved.file = definition.path;
  moved.target = definition.titles;
  // nextest's marker is in a settings file, so it does not move with the test and is placed again.
  if (old.runner != Runner::nextest) {
    if (moved == old || !reader_.is_present(moved)) return;
    reader_.replace(old, moved);
    *std::ranges::find(held_, old) = moved;
    entry.marker["file"] = moved.file;
    entry.marker["target"] = json::value_from(moved.target);
  }

  // Update the digest if only the name changed, so that a rename does not start a trial.
  const std::string normalised_code = reader_.normalised_code(test, marker_of(entry)).value_or("");
  const std::string title = source::without_layout(moved.target.back());
  for (auto at = normalised_code.find(title); at != std::string::npos;
       at = normalised_code.find(title, at + 1)) {
    std::string as_it_was = normalised_code;
    as_it_was.replace(at, title.size(), source::without_layout(old.target.back()));
    if (short_digest(as_it_was) == json_text(entry.marker, kSourceKey))
      entry.marker[kSourceKey] = short_digest(normalised_code);
  }
}

bool SourceFacts::names_another(const source::Marker& marker, const Test& test) {
  if (marker.runner != Runner::nextest) return false;
  const auto definition = find(test).definition;
  return definition && (definition->titles != marker.target ||
                        !contains(marker.text, "(=" + definition->classname + ")") ||
                        !contains(marker.text, definition->name));
}

}  // namespace flaky::quarantine
