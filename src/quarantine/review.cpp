#include "quarantine/review.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/paths.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::quarantine {
namespace {

/// Assume that a marker removed by `--apply` is off the default branch after this long.
constexpr Days kTimeToCommit{1};
constexpr std::uint32_t kMostDoublings = 3;
constexpr std::size_t kMostSignatures = 20;

/// Brackets are literal, since test ids have their parameters in brackets.
bool matches_name_pattern(std::string_view pattern, const std::string& text) {
  const std::string escaped = replace_all(replace_all(pattern, "\\", "\\\\"), "[", "\\[");
  return !text.empty() && matches_wildcard(escaped, text);
}

void add_sorted(std::vector<std::string>& values, const std::vector<std::string>& more) {
  values.insert(values.end(), more.begin(), more.end());
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

/// Returns no variants, which means all, if the test ran only in the unnamed variant.
std::vector<std::string> variants_to_list(const Verdict& verdict) {
  const bool unnamed = verdict.variants == std::vector<std::string>{""} && !verdict.confined;
  return unnamed ? std::vector<std::string>{} : verdict.variants;
}

}  // namespace

Pending Review::pending_for(const std::string& id) const {
  const auto found = given_.pending.find(id);
  return found == given_.pending.end() ? Pending{} : found->second;
}

Item Review::locate(const Entry& entry) const {
  Item item{{.test = evidence_.index_of(entry.id)}, entry};
  if (const auto definition = facts_.find(evidence_.test_of(entry)).definition) {
    item.file = definition->path;
    item.line = definition->line;
  }
  return item;
}

Item Review::addition(const Verdict& verdict) const {
  const History& history = evidence_.history();
  Entry entry{.id = history.tests[verdict.test].id,
              .variants = variants_to_list(verdict),
              .date = std::chrono::floor<Days>(given_.today),
              .failures = verdict.rate.failures,
              .runs = verdict.rate.executions};
  for (const SignatureCount& known : first_few(verdict.signatures, kMostSignatures))
    entry.signatures.push_back(history.signatures[known.signature]);
  if (const auto release = base_.released.find(entry.id); release != base_.released.end()) {
    entry.relapses = release->second.relapses + 1;
  }
  // Keep the values already proposed, so that each new run does not cause a push.
  const Entry first = pending_for(entry.id).entry.value_or(entry);
  entry.date = first.date;
  entry.failures = first.failures;
  entry.runs = first.runs;
  add_sorted(entry.signatures, first.signatures);
  add_sorted(entry.variants, first.variants);

  Item item = locate(entry);
  item.move = Move::add;
  item.entry.file = item.file;
  return item;
}

bool Review::is_excluded(const Item& item) const {
  return std::ranges::any_of(given_.rules.exclude, [&](const std::string& pattern) {
    const std::string below = pattern + (pattern.ends_with('/') ? "*" : "/*");
    return matches_name_pattern(pattern, item.entry.id) ||
           matches_name_pattern(pattern + "[*]", item.entry.id) ||
           matches_name_pattern(pattern, item.file) || matches_name_pattern(below, item.file);
  });
}

bool Review::flaked_since_release(const std::string& id) const {
  const auto release = base_.released.find(id);
  return release == base_.released.end() ||
         !evidence_.watch({.id = id}, release->second.date).flakes.empty();
}

bool Review::has_neighbours_in_source(const Test& test) const {
  int tries = 5;
  for (const Test& other : evidence_.history().tests) {
    if (other.id == test.id || other.classname() != test.classname()) continue;
    if (facts_.find(other).definition) return true;
    if (--tries == 0) break;
  }
  return false;
}

std::optional<std::string> Review::why_gone(const Entry& entry) const {
  const Test test = evidence_.test_of(entry);
  const source::Lookup lookup = facts_.find(test);
  // A parameter case can be removed while its function stays, so require the exact name.
  if (lookup.definition && lookup.definition->name == test.name()) return std::nullopt;
  const Absence absence = evidence_.absence(evidence_.index_of(entry.id));
  // A test that still runs, and whose source was never seen, may live in another repository.
  if (lookup.whereabouts == source::Whereabouts::gone &&
      (!entry.file.empty() || absence.runs > 0 || has_neighbours_in_source(test))) {
    return lookup.reason;
  }
  if (!absence.conclusive) return std::nullopt;
  return fmt::format("it was missing from the default branch's last {}",
                     count_of(absence.runs, "run"));
}

std::optional<Timestamp> Review::merged_at(const Entry& entry) const {
  const auto found = given_.past.merged.find(entry_state(base_, entry.id));
  return found == given_.past.merged.end() ? std::nullopt : std::optional{found->second};
}

/// The time since which no marker has hidden the test's failures; unset if unknown.
std::optional<Timestamp> Review::watched_since(const Entry& entry) const {
  if (entry.state != State::trial)
    return entry.state_date.value_or(entry.date.value_or(Timestamp{}));
  return entry.state_date ? *entry.state_date + kTimeToCommit : merged_at(entry);
}

/// Updates the entry to match the test's actual retry marker. Returns whether the entry changed.
bool Review::record_cover(Item& item, const Cover& cover) const {
  Entry& entry = item.entry;
  const bool retried = cover.marker || cover.foreign;
  const bool agrees = cover.marker == marker_of(entry) && retried == (entry.state == State::marked);
  if (agrees && watched_since(entry)) return false;
  if (!agrees) {
    entry.marker.clear();
    entry.state = retried ? State::marked : State::listed;
  }
  if (cover.marker) {
    record_marker(entry, *cover.marker,
                  facts_.normalised_code(evidence_.test_of(entry), *cover.marker));
  }
  const std::optional<Entry> first = pending_for(entry.id).entry;
  const bool seen_before = first && first->state == entry.state && first->state_date;
  entry.state_date = seen_before ? *first->state_date : given_.today;
  item.move = Move::record;
  return true;
}

void Review::step_under_marker(Item& item) const {
  Entry& entry = item.entry;
  const Timestamp marked = std::max(entry.state_date.value_or(entry.date.value_or(Timestamp{})),
                                    merged_at(entry).value_or(Timestamp{}));
  item.trial_due =
      marked + given_.rules.trial_after * (1 << std::min(entry.failed_trials, kMostDoublings));
  item.source_changed = facts_.source_changed(evidence_.test_of(entry), entry);
  // If the reports still show flakes despite the marker, a trial would add nothing.
  const bool due = given_.today >= *item.trial_due && given_.history_complete &&
                   evidence_.status_of(item.test) != Status::flaky;
  if (given_.today >= *item.trial_due) item.trial_due.reset();
  if (!item.source_changed && !due) return;
  item.move = Move::unmark;
  entry.state = State::trial;
  entry.marker.clear();
  entry.state_date = given_.by_pull_request ? std::nullopt : std::optional{given_.today};
}

void Review::step_under_watch(Item& item) const {
  Entry& entry = item.entry;
  const Watch watch = evidence_.watch(entry, *watched_since(entry));
  const Verdict* verdict = evidence_.verdict_of(item.test);
  const FailureRate rate = entry.failures > 0 || verdict == nullptr
                               ? FailureRate{entry.failures, entry.runs}
                               : verdict->rate;
  item.streak = Streak{watch.clean_runs, rate.failures, rate.executions, entry.relapses > 0};
  const Pending first = pending_for(entry.id);

  const bool flaked_lately =
      !watch.flakes.empty() && evidence_.history().runs[watch.flakes.back()].info.started_at >=
                                   evidence_.judgement().window_start;

  if (item.streak->convincing() && given_.history_complete &&
      evidence_.status_of(item.test) != Status::flaky) {
    item.move = Move::release;
    item.released_at = first.released_at.value_or(given_.today);
  } else if (entry.state == State::trial && flaked_lately && !is_excluded(item)) {
    item.move = Move::restore_marker;
    item.flakes = watch.flakes;
    ++entry.failed_trials;
    const bool seen_before = first.entry && first.entry->failed_trials == entry.failed_trials;
    entry.state_date = seen_before ? first.entry->state_date : given_.today;
  }
}

void Review::widen(Item& item) const {
  const Verdict* verdict = evidence_.verdict_of(item.test);
  if (verdict == nullptr || verdict->status != Status::flaky || is_excluded(item)) return;
  std::vector<std::string> more;
  for (const RunIndex index : verdict->flaked_in) {
    const Run& run = evidence_.history().runs[index];
    const Incident* incident = run.incident_of(item.test);
    if (incident != nullptr && !item.entry.covers_variant(run.info.variant) &&
        std::ranges::binary_search(verdict->variants, run.info.variant) &&
        item.entry.lists_signature(evidence_.history().signatures[incident->signature])) {
      more.push_back(run.info.variant);
    }
  }
  if (more.empty()) return;
  item.move = Move::widen;
  add_sorted(item.entry.variants, more);
}

Item Review::next_step(const Entry& entry) const {
  Item item = locate(entry);
  if (const auto gone = why_gone(entry)) {
    item.reason = *gone;
    if (given_.history_complete) item.move = Move::drop;
    return item;
  }
  if (evidence_.status_of(item.test) == Status::broken) return item;

  if (given_.history_complete) item.proof = evidence_.proof_of_fix(entry);
  if (item.proof) {
    item.move = Move::release;
    item.released_at = pending_for(entry.id).released_at.value_or(given_.today);
    return item;
  }

  const Cover cover = facts_.cover(evidence_.test_of(entry), entry);
  const bool recorded = record_cover(item, cover);
  if (cover.marker) {
    if (!recorded) step_under_marker(item);
  } else if (!cover.foreign || evidence_.shows_retries(item.test)) {
    step_under_watch(item);
  }
  if (item.move == Move::stay) widen(item);
  return item;
}

std::vector<Alert> Review::alerts(const Entry& entry) const {
  std::vector<Alert> found;
  if (evidence_.status_of(evidence_.index_of(entry.id)) == Status::broken) {
    found.push_back({AlertKind::broken, entry.id, entry.date});
  }
  for (NewError& error : evidence_.new_errors(entry)) {
    found.push_back({AlertKind::new_error, entry.id, entry.date, std::move(error)});
  }
  if (entry.date && given_.today - *entry.date >= given_.rules.old_after) {
    found.push_back({AlertKind::old, entry.id, entry.date});
  }
  return found;
}

}  // namespace flaky::quarantine
