#include "reports/recorder.hpp"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

#include "reports/failure.hpp"
#include "reports/identify.hpp"
#include "reports/joint_error.hpp"
#include "reports/signature.hpp"
#include "reports/trace.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

/// An outage fails thousands of tests with one error, and a few samples say all there is to say.
constexpr std::uint32_t kSamplesOfOneError = 20;
constexpr std::size_t kLongestSignature = 1000;

/// A line shows only where a test failed, so an older report that has one beats a newer without.
auto place_rank(std::string_view file, std::uint32_t line, Timestamp time) {
  return std::tuple{!file.empty(), line != 0, time, file, line};
}

}  // namespace

void Recorder::add(Report& report, Timestamp time) {
  identify(report, ids_);
  tests_.resize(ids_.size(), kNoTest);
  for (Bits* bits : {&open_.ran, &open_.passed, &open_.skipped}) {
    bits->words.resize(ids_.size() / 64 + 1);
  }
  TestIndex previous = kNoTest;
  for (const Case& test : report.cases) {
    const TestIndex index = index_of(test, time);
    Test& known = history_.tests[index];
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
    if (test.outcome == Outcome::passed) open_.passed.add(index);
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
}

TestIndex Recorder::index_of(const Case& test, Timestamp time) {
  TestIndex& index = tests_[test.id];
  if (index == kNoTest) {
    index = static_cast<TestIndex>(history_.tests.size());
    history_.tests.push_back({.id = std::string{ids_.id(test.id)},
                              .first_seen = time,
                              .first_position = open_.position,
                              .last_seen = time});
    placed_at_.emplace_back();
  }
  return index;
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
  std::string message = failure_message(failure);
  std::string error = failure.signature
                          ? truncate(clean_text(*failure.signature), kLongestSignature)
                          : signature_of(message, test.name);
  // A known flake must not cover for a new error in the same test.
  if (!failure.aftermath.empty()) {
    error = joint_signature(
        {error, signature_of(failure_message({.message = failure.aftermath}), test.name)});
  }
  const SignatureIndex signature = signature_index(std::move(error));

  if (message.empty() || ++open_.samples[signature] > kSamplesOfOneError) return signature;
  const auto [sample, first] = history_.samples.try_emplace({index, signature});
  FailureSample& kept = sample->second;
  if (!first && std::tie(time, message) < std::tie(kept.seen_at, kept.message)) return signature;
  std::string trace = failure_trace(failure);
  if (first || std::tie(time, message, trace) > std::tie(kept.seen_at, kept.message, kept.trace)) {
    kept = {time, std::move(message), std::move(trace)};
  }
  return signature;
}

std::size_t Recorder::contradictions() const {
  return static_cast<std::size_t>(std::ranges::count_if(open_.incidents, [&](const Incident& one) {
    return one.outcome == Outcome::failed && open_.passed.has(one.test);
  }));
}

/// Gives each test's first incident the errors of all its failures.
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

void Recorder::close_run(RunInfo info, const std::string& shard, bool damaged) {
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
          .damaged = damaged};
  if (!shard.empty()) run.shards[shard] = static_cast<std::uint32_t>(run.ran.size());
  history_.runs.push_back(std::move(run));
}

std::vector<History> Recorder::finish(std::span<Recorder* const> recorders) {
  // A merge knows when a test was last seen but not when it was placed, so that is settled here.
  struct Placed {
    std::string file;
    std::uint32_t line = 0;
    Timestamp at;
  };
  std::unordered_map<std::string_view, Placed> best;
  for (Recorder* recorder : recorders) {
    for (TestIds::Number number = 0; number < recorder->tests_.size(); ++number) {
      const TestIndex index = recorder->tests_[number];
      if (index == kNoTest) continue;
      Test& test = recorder->history_.tests[index];
      test.name_offset = recorder->ids_.name_offset(number);
      if (test.file.empty() || recorders.size() == 1) continue;
      Placed& kept = best[recorder->ids_.id(number)];
      const Timestamp at = recorder->placed_at_[index];
      if (place_rank(test.file, test.line, at) > place_rank(kept.file, kept.line, kept.at)) {
        kept = {test.file, test.line, at};
      }
    }
  }
  std::vector<History> parts;
  for (Recorder* recorder : recorders) {
    for (Test& test : recorder->history_.tests) {
      const auto placed = test.file.empty() ? best.end() : best.find(test.id);
      if (placed == best.end()) continue;
      test.file = placed->second.file;
      test.line = placed->second.line;
    }
    parts.push_back(std::move(recorder->history_));
  }
  return parts;
}

}  // namespace flaky::reports
