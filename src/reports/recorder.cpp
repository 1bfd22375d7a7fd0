#include "reports/recorder.hpp"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

#include "history/cells.hpp"
#include "history/prune.hpp"
#include "reports/failure.hpp"
#include "reports/formats/formats.hpp"
#include "support/secrets.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

/// More failures than this in one report have a cause other than the order of tests.
constexpr std::uint32_t kMostFailuresToOrder = 20;
/// An outage fails thousands of tests with one error. Only this many keep its message and trace.
constexpr std::uint32_t kSamplesOfOneError = 100;

/// Many reports give a line only on failure, so an older place with a line beats a newer without.
auto place_rank(std::string_view file, std::uint32_t line, Timestamp time) {
  return std::tuple{!file.empty(), line != 0, time, file, line};
}

bool is_same_claim(std::string_view a, std::string_view b) { return a == b || is_same_file(a, b); }

}  // namespace

void Recorder::add(const Report& report, const std::string& path, Timestamp time) {
  tests_.resize(ids_.size(), kNoTest);
  for (Bits* bits : {&open_.ran, &open_.skipped})
    bits->words.resize((history_.tests.size() + report.cases.size()) / 64 + 1);
  for (const std::string_view classname : report.replayed)
    open_.named[run_column::kReplayed].push_back({.key = clean_line(classname)});
  ReportOutline& outline = open_.reports.emplace_back(ReportOutline{path, report.started_at});
  outline.passed.reserve(report.cases.size());
  const std::size_t earlier_incidents = open_.incidents.size();
  order_.clear();
  TestIndex previous = kNoTest;
  for (const Case& test : report.cases) {
    const TestIndex index = index_of(test, time);
    Test& known = history_.tests[index];
    if (test.has_namesake) has_namesake_[index] = true;
    known.runner = std::max(known.runner, report.suites[test.suite].runner);
    known.last_seen = std::max(known.last_seen, time);
    if (std::tie(time, open_.position) < std::tie(known.first_seen, known.first_position)) {
      known.first_seen = time;
      known.first_position = open_.position;
    }
    ++open_.position;
    open_.seconds += test.seconds;
    if (!test.file.empty() || test.failure != kNoFailure) note_place(index, test, report, time);

    if (test.outcome == Outcome::skipped) {
      open_.skipped.add(index);
      continue;
    }
    open_.ran.add(index);
    order_.push_back(index);
    (test.outcome == Outcome::passed ? outline.passed : outline.failed).push_back(index);
    if (test.outcome == Outcome::failed || test.retries > 0) {
      open_.incidents.push_back({.test = index,
                                 .signature = note_failure(index, test, report, time),
                                 .ran_after = previous,
                                 .seconds = test.seconds,
                                 .retries = test.retries,
                                 .outcome = test.outcome});
    } else if (time >= known.last_passed) {
      note_pass(known, test.seconds, previous, time);
    }
    previous = index;
  }
  const std::size_t with_incidents = open_.incidents.size() - earlier_incidents;
  if (with_incidents <= kMostFailuresToOrder)
    note_order(with_incidents > 0 ? open_.incidents.back().test : kNoTest);
}

void Recorder::note_order(TestIndex last_with_incident) {
  constexpr std::size_t kLongestOrder = 10'000;
  // With only two tests, the incident's `ran_after` already records the order.
  if (order_.size() < (last_with_incident == kNoTest ? 2 : 3) || order_.size() > kLongestOrder)
    return;
  TestList& shared = orders_[order_.front()];
  if (!shared || *shared != order_) shared = std::make_shared<const std::vector<TestIndex>>(order_);
  if (last_with_incident != kNoTest) {
    open_.named[run_column::kOrder].push_back({.test = last_with_incident, .tests = shared});
  } else {
    open_.named[run_column::kPassingOrder].push_back(
        {.key = history_.tests[order_.front()].id, .tests = shared});
  }
}

TestIndex Recorder::add_test(const Case& test, Timestamp time) {
  history_.tests.push_back({.id = std::string{ids_.id(test.id)},
                            .first_seen = time,
                            .first_position = open_.position,
                            .last_seen = time,
                            .package = clean_line(test.package)});
  has_namesake_.push_back(false);
  placed_at_.emplace_back();
  numbers_.push_back(test.id);
  claimed_files_.emplace_back(inherited(test.file));
  return static_cast<TestIndex>(history_.tests.size() - 1);
}

TestIndex Recorder::index_of(const Case& test, Timestamp time) {
  TestIndex& index = tests_[test.id];
  if (index == kNoTest) index = add_test(test, time);
  const std::string_view file = inherited(test.file);
  const auto is_it = [&](TestIndex known) {
    const std::string& package = history_.tests[known].package;
    return is_same_claim(claimed_files_[known], file) &&
           (package == test.package || package == clean_line(test.package));
  };
  if (is_it(index)) return index;
  for (auto [other, end] = in_other_files_.equal_range(test.id); other != end; ++other) {
    if (is_it(other->second)) return other->second;
  }
  return in_other_files_.emplace(test.id, add_test(test, time))->second;
}

void Recorder::note_place(TestIndex index, const Case& test, const Report& report, Timestamp time) {
  Test& known = history_.tests[index];
  Timestamp& placed_at = placed_at_[index];
  const bool may_have_line = test.line != 0 || test.failure != kNoFailure;
  if (known.line != 0 && (!may_have_line || time < placed_at)) return;
  if (test.failure == kNoFailure && test.line == known.line && test.file.ends_with(known.file) &&
      (test.file.size() == known.file.size() ||
       (test.file.size() == known.file.size() + 2 && test.file.starts_with("./")))) {
    placed_at = std::max(placed_at, time);
    return;
  }
  Place place = place_of(test, report);
  if (place_rank(place.file, place.line, time) > place_rank(known.file, known.line, placed_at)) {
    known.file = std::move(place.file);
    known.line = place.line;
    placed_at = time;
  }
}

/// Ties are broken as `history::merge` breaks them.
void Recorder::note_pass(Test& known, float seconds, TestIndex previous, Timestamp time) {
  const auto rank = [&](float duration, TestIndex before) {
    return std::pair{duration, before == kNoTest ? std::string_view{}
                                                 : std::string_view{history_.tests[before].id}};
  };
  if (time == known.last_passed &&
      rank(seconds, previous) <= rank(known.passing_seconds, known.passed_after)) {
    return;
  }
  known.last_passed = time;
  known.passing_seconds = seconds;
  known.passed_after = previous;
}

SignatureIndex Recorder::signature_index(std::string signature) {
  const auto [entry, added] = signatures_.try_emplace(
      std::move(signature), static_cast<SignatureIndex>(history_.signatures.size()));
  if (added) history_.signatures.push_back(entry->first);
  return entry->second;
}

SignatureIndex Recorder::note_failure(TestIndex index, const Case& test, const Report& report,
                                      Timestamp time) {
  const Failure failure = test.failure == kNoFailure ? Failure{} : report.failures[test.failure];
  auto [message, error] = summarise(failure, test.name);
  const SignatureIndex signature = signature_index(std::move(error));
  if (!failure.proof.empty())
    open_.named[run_column::kProofs].push_back(
        {.test = index, .value = truncate(redact(clean_line(failure.proof)), 1000)});
  std::vector<ErrorDetail> details = error_details(test, report);
  if (test.failure == kNoFailure && test.outcome == Outcome::failed) details.emplace_back();
  for (const ErrorDetail& detail : details)
    open_.named[run_column::kErrors].push_back(cell_of(index, detail));

  if (++open_.failures_by_signature[signature] > kSamplesOfOneError || message.empty())
    return signature;
  const auto [sample, first] = history_.samples.try_emplace({index, signature});
  FailureSample& kept = sample->second;
  if (!first && std::tie(time, message) < std::tie(kept.seen_at, kept.message)) return signature;
  std::string trace = failure_trace(failure);
  if (first || std::tie(time, message, trace) > std::tie(kept.seen_at, kept.message, kept.trace)) {
    kept = {time, std::move(message), std::move(trace)};
  }
  return signature;
}

std::size_t Recorder::resolve_disagreements(bool step_succeeded) {
  const Disagreements found = find_disagreements(open_.reports, step_succeeded);
  for (Incident& incident : open_.incidents) {
    if (incident.outcome == Outcome::failed &&
        std::ranges::binary_search(found.retried, incident.test)) {
      incident.outcome = Outcome::passed;
      incident.retries = retry_count(incident.retries + 1);
    }
  }
  return found.unexplained;
}

/// Gives each test's first incident a signature that combines all of its failures.
void Recorder::join_errors(std::vector<Incident>& sorted) {
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto end = std::find_if(first, sorted.end(),
                                  [&](const Incident& one) { return one.test != first->test; });
    if (end - first > 1) {
      JointError error;
      for (auto one = first; one != end; ++one) error.add(*one, history_.signatures);
      if (auto joint = error.signature()) first->signature = signature_index(std::move(*joint));
    }
    first = end;
  }
}

TestSet Recorder::shared_set(const Bits& bits) {
  std::vector<TestSet::Block> blocks;
  std::uint64_t hash = 0;
  for (std::uint32_t index = 0; index < bits.words.size(); ++index) {
    if (bits.words[index] == 0) continue;
    blocks.push_back({index, bits.words[index]});
    hash = (std::rotl(hash, 5) ^ bits.words[index] ^ index) * 0x9e3779b97f4a7c15U;
  }
  TestSet& shared = sets_[hash];
  if (!std::ranges::equal(shared.blocks(), blocks)) shared = TestSet{std::move(blocks)};
  return shared;
}

Run& Recorder::close_run(RunInfo info, const std::string& shard, bool keeps_every_error) {
  OpenRun open = std::exchange(open_, {});
  for (std::size_t word = 0; word < open.ran.words.size(); ++word) {
    open.skipped.words[word] &= ~open.ran.words[word];
  }
  // Where reports disagree on a test, a failure wins.
  std::ranges::stable_sort(open.incidents, {}, [](const Incident& one) {
    return std::tuple{one.test, one.outcome != Outcome::failed, -one.retries};
  });
  join_errors(open.incidents);
  const auto distinct = std::ranges::unique(open.incidents, {}, &Incident::test).begin();
  Run run{.info = std::move(info),
          .ran = shared_set(open.ran),
          .skipped = shared_set(open.skipped),
          .incidents = {open.incidents.begin(), distinct},
          .seconds = static_cast<float>(open.seconds),
          .named = std::move(open.named)};
  for (auto& [name, cells] : run.named) history::put_in_order(cells);
  if (!keeps_every_error) history::drop_details_of_mass_failures(run, history_.tests);
  if (!shard.empty()) run.shards[shard] = static_cast<std::uint32_t>(run.ran.size());
  return history_.runs.emplace_back(std::move(run));
}

std::vector<History> Recorder::finish(std::span<Recorder* const> recorders) {
  // Choose each test's file and line here, since a merge does not know when they were reported.
  struct Placed {
    std::string_view claimed;
    std::string package;
    std::string file;
    std::uint32_t line = 0;
    Timestamp at;
  };
  std::unordered_map<std::string_view, std::vector<Placed>> best;
  const auto best_for = [&](const Recorder& recorder, TestIndex index) -> Placed& {
    const std::string& claimed = recorder.claimed_files_[index];
    const std::string& package = recorder.history_.tests[index].package;
    std::vector<Placed>& namesakes = best[recorder.ids_.id(recorder.numbers_[index])];
    const auto found = std::ranges::find_if(namesakes, [&](const Placed& one) {
      return one.package == package && is_same_claim(one.claimed, claimed);
    });
    return found != namesakes.end() ? *found : namesakes.emplace_back(Placed{claimed, package});
  };
  for (Recorder* recorder : recorders) {
    for (TestIndex index = 0; index < recorder->history_.tests.size(); ++index) {
      Test& test = recorder->history_.tests[index];
      test.name_offset = recorder->ids_.name_offset(recorder->numbers_[index]);
      if (recorder->has_namesake_[index]) test.id = id_in_package(test.id, test.package);
      if (test.file.empty() || recorders.size() == 1) continue;
      Placed& kept = best_for(*recorder, index);
      const Timestamp at = recorder->placed_at_[index];
      if (place_rank(test.file, test.line, at) > place_rank(kept.file, kept.line, kept.at)) {
        kept = {kept.claimed, test.package, test.file, test.line, at};
      }
    }
  }
  std::vector<History> parts;
  // A merge does not deduplicate its first part, so put an empty one first if an id repeats.
  if (std::ranges::any_of(recorders, [](Recorder* one) { return !one->in_other_files_.empty(); }))
    parts.emplace_back();
  for (Recorder* recorder : recorders) {
    for (TestIndex index = 0; index < recorder->history_.tests.size(); ++index) {
      Test& test = recorder->history_.tests[index];
      if (best.empty()) break;
      const Placed& placed = best_for(*recorder, index);
      if (placed.file.empty()) continue;
      test.file = placed.file;
      test.line = placed.line;
    }
    parts.push_back(std::move(recorder->history_));
  }
  return parts;
}

}  // namespace flaky::reports
