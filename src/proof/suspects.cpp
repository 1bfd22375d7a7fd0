#include "proof/suspects.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "history/identities.hpp"

namespace flaky::proof {
namespace {

/// A limit, since a mass rename changes thousands of tests.
constexpr std::size_t kMostRepeated = 30;
/// This many tests with the same error are assumed to have one cause.
constexpr std::size_t kFewestFollowers = 5;

bool ran(const TestResult& test) { return test.outcome != Outcome::skipped; }

std::string_view function_of(const TestResult& test) {
  const std::string_view id = test.id;
  return id.substr(0,
                   id.find_first_of("[(", id.size() - std::min(id.size(), test.name.name.size())));
}

Attempt attempt_of(const TestResult& result, bool failed) {
  if (!failed) return {.passed = true};
  return {.signature = result.signature,
          .message = result.message,
          .error = result.error,
          .place = result.place,
          .is_defect = result.is_defect};
}

}  // namespace

bool Suspect::is_red() const {
  if (leader != nullptr && !leader->is_red() && !decision.next) return false;
  if (!decision.verdict || (decision.next && !decision.next->optional && !is_dropped)) return false;
  const Blame blame = decision.verdict->blame();
  return blame != Blame::flaky && (blame != Blame::base || !rules.base_is_excused);
}

void Suspects::add(const Round& round, const Selection& tests) {
  if (tests.empty()) return;
  seeded_ = seeded_ || round.seeded;
  std::map<TestName, std::size_t> namesakes;
  for (const TestResult* test : tests) namesakes[test->name] = 0;
  for (const TestResult& test : round.results) {
    const auto count = namesakes.find(test.name);
    if (count != namesakes.end() && ran(test)) ++count->second;
  }
  std::vector<FailedTest> evidence = background_.evidence(round, tests);
  std::vector<Suspect*> added;
  for (std::size_t next = 0; const TestResult* test : tests) {
    FailedTest failure = std::move(evidence[next++]);
    failure.history.edited = is_changed(*test);
    failure.history.added = failure.history.added && failure.history.edited;
    if (test->through_subtests) {
      functions_.push_back(std::move(failure));
      continue;
    }
    Suspect suspect{
        .test = *test, .namesakes = namesakes[test->name], .failure = std::move(failure)};

    suspect.rules = {.seeded = seeded_,
                     .only_hash_seed = round.only_hash_seed,
                     .quarantined = background_.is_quarantined(suspect.failure),
                     .base_is_excused = settings_.base_is_excused,
                     .has_setup = settings_.has_setup,
                     .repeats = settings_.repeats};
    using enum AttemptScope;
    if (!settings_.can_select) suspect.rules.impossible = {alone, neighbours, polluters, repeat};
    suspect.failure.attempts = {.log = {attempt_of(*test, has_failed(suspect, *test))},
                                .control = base_.control,
                                .base_name = settings_.base_name,
                                .control_problem = base_.why};
    const auto [place, is_new] = by_name.try_emplace(test->name, std::move(suspect));
    if (is_new && place->second.failed_first()) added.push_back(&place->second);
  }
  choose_leaders(added);
}

void Suspects::choose_leaders(const std::vector<Suspect*>& added) {
  std::map<std::string_view, std::vector<Suspect*>> by_error;
  for (Suspect* suspect : added) {
    if (!suspect->failure.history.edited && !suspect->test.signature.empty())
      by_error[suspect->test.signature].push_back(suspect);
  }
  for (const auto& [error, group] : by_error) {
    if (group.size() < kFewestFollowers) continue;
    const Suspect* leader =
        *std::ranges::min_element(group, {}, [](const Suspect* one) { return one->test.seconds; });
    for (Suspect* suspect : group) suspect->leader = suspect == leader ? nullptr : leader;
  }
}

void Suspects::add_failures(const Round& round) {
  Selection failed;
  for (const TestResult& test : round.results) {
    if (test.outcome == Outcome::failed && !by_name.contains(test.name) &&
        !passed_.contains(test.name) &&
        std::ranges::count(functions_, test.id, &FailedTest::test) == 0)
      failed.push_back(&test);
  }
  add(round, failed);
  if (by_name.empty()) return;
  for (const TestResult& test : round.results) {
    if (test.outcome == Outcome::passed) passed_.insert(test.name);
  }
}

void Suspects::add_repeated(const Round& round, RepeatSummary& summary) {
  std::vector<std::string> ids = background_.changed_tests(round);
  changed_ = {ids.begin(), ids.end()};
  const std::vector<std::string> blamed = background_.blamed_before(round);
  ids.insert(ids.begin(), blamed.begin(), blamed.end());
  const std::set<std::string_view> wanted{ids.begin(), ids.end()};
  std::map<std::string_view, const TestResult*> results;
  summary = {};
  for (const TestResult& test : round.results) {
    // A test whose name contains a time or an address cannot be selected again.
    if (!ran(test) || !wanted.contains(test.id) || history::has_changing_part(test.name.name))
      continue;
    if (results.emplace(test.id, &test).second && is_changed(test)) ++summary.changed;
  }
  Selection repeated;
  for (const std::string& id : ids) {
    const auto result = results.extract(id);
    if (!result || (is_changed(*result.mapped()) && summary.repeated == kMostRepeated)) continue;
    summary.repeated += is_changed(*result.mapped()) ? 1 : 0;
    if (result.mapped()->outcome == Outcome::passed && !by_name.contains(result.mapped()->name))
      repeated.push_back(result.mapped());
  }
  add(round, repeated);
}

/// A pass on the runner's own retry counts as a failure if the change edits a test that never
/// flaked. Retries must not hide a new flake.
bool Suspects::has_failed(const Suspect& suspect, const TestResult& result) const {
  const HistoryEvidence& history = suspect.failure.history;
  return (result.outcome == Outcome::failed && !result.through_subtests) ||
         (result.retries > 0 && history.edited && history.rate.failures == 0);
}

/// Finds a test that failed in the suspect's place, in which case the suspect's pass proves
/// nothing. Some bugs fail whichever test is running, as a leaked file does when it is collected.
/// Parameter cases that are numbered from a set can also swap places.
const TestResult* Suspects::moved_error(const Suspect& suspect, const Round& round) const {
  const auto found = std::ranges::find_if(round.results, [&](const TestResult& other) {
    if (other.outcome != Outcome::failed || other.through_subtests || !passed_.contains(other.name))
      return false;
    const auto known = by_name.find(other.name);
    if (known != by_name.end() && known->second.failed_first()) return false;
    return other.signature == suspect.test.signature ||
           function_of(other) == function_of(suspect.test);
  });
  return found == round.results.end() ? nullptr : &*found;
}

void Suspects::note_absence(Suspect& suspect, const Round& round, AttemptScope scope,
                            bool on_base) {
  using enum objection::RoundFault::Kind;
  Attempts& attempts = suspect.failure.attempts;
  const std::uint32_t absences = ++suspect.absences[{scope, on_base}];
  const bool stopped_before_it = round.unfinished && round.has_failure();
  if (absences < (stopped_before_it ? 5 : on_base ? 1 : 2)) return;
  const bool is_skipped =
      std::ranges::count(round.results, suspect.test.name, &TestResult::name) > 0;
  if (!on_base) {
    suspect.rules.impossible.insert(scope);
    suspect.is_dropped = suspect.is_dropped || scope == AttemptScope::context;
  } else if (attempts.on_base.empty() && !stopped_before_it &&
             // A skip on the base does not show that it lacks the test, which may only need a
             // build.
             (!is_skipped || suspect.failure.history.edited) &&
             (!round.fault ||
              (round.fault->kind == unexplained_exit && !round.recorded.runs.empty()) ||
              (round.fault->kind == no_report && round.end.succeeded()))) {
    attempts.control = Control::lacks_test;
  } else {
    attempts.control = Control::missing;
    attempts.control_problem =
        "the test did not run there. If it must be built or installed first, give a `setup` "
        "command";
  }
}

void Suspects::note(const Round& round, const judge::Step& step, const execute::Request& request,
                    const std::vector<Suspect*>& asked) {
  using enum objection::RoundFault::Kind;
  const bool on_base = request.on_base;
  ++rounds_;
  if (on_base) base_ = round.base;
  std::map<TestName, Selection> results;
  for (const TestResult& test : round.results) {
    if (ran(test) && by_name.contains(test.name)) results[test.name].push_back(&test);
  }
  // If the process died and the report does not say where, blame the first test that is missing.
  bool has_died = round.fault && step.scope != AttemptScope::context &&
                  (round.fault->kind == crash ||
                   (round.fault->kind == timeout && request.tests.size() == asked.size()));
  Selection newly_failed;
  for (auto& [name, suspect] : by_name) {
    Attempts& attempts = suspect.failure.attempts;
    if (!on_base && !round.start_obstacle.empty()) attempts.start_obstacle = round.start_obstacle;
    if (on_base && attempts.control != Control::lacks_test &&
        attempts.control != Control::missing) {
      attempts.control = base_.control;
      attempts.control_problem = base_.why;
    }
    const bool is_asked = std::ranges::count(asked, &suspect) > 0;
    if (!is_asked && (step.scope != AttemptScope::context || !suspect.failed_first())) continue;
    const Selection& own = results[name];
    const auto failed =
        std::ranges::find_if(own, [&](const TestResult* one) { return has_failed(suspect, *one); });
    Attempt attempt{.passed = true};
    if (failed != own.end()) {
      attempt = attempt_of(**failed, true);
      if (!on_base && suspect.failure.signature.empty() && !suspect.failed_first())
        newly_failed.push_back(*failed);
    } else if (own.empty() || (!on_base && own.size() < suspect.namesakes)) {
      if (!is_asked || (on_base && base_.control == Control::missing)) continue;
      if (!std::exchange(has_died, false)) {
        note_absence(suspect, round, step.scope, on_base);
        continue;
      }
      attempt = {.signature = "The process died or hung.", .message = "The process died or hung."};
    } else if (const TestResult* other =
                   suspect.failed_first() && !on_base ? moved_error(suspect, round) : nullptr) {
      attempt = attempt_of(*other, true);
    }
    if (!on_base && suspect.failed_first() && !suspect.has_passed_cold) {
      const bool is_cold = request.is_cold || step.scope == AttemptScope::context;
      suspect.has_passed_cold = attempt.passed && is_cold;
      suspect.has_passed_warm = suspect.has_passed_warm || (attempt.passed && !is_cold);
      if (attempt.passed && !is_cold) continue;
    }
    attempt.scope = step.scope;
    attempt.round = rounds_;
    attempt.reseeded = step.reseeded;
    attempt.by_turns = step.side == judge::Step::Side::both;
    attempt.after_pause = step.after_pause;
    attempt.same_start = round.start_obstacle.empty();
    (on_base ? attempts.on_base : attempts.log).push_back(std::move(attempt));
  }
  std::vector<FailedTest> evidence = background_.evidence(round, newly_failed);
  for (std::size_t at = 0; at < evidence.size(); ++at) {
    FailedTest& failure = by_name.at(newly_failed[at]->name).failure;
    evidence[at].test = failure.test;
    evidence[at].history.edited = failure.history.edited;
    evidence[at].history.added = failure.history.added;
    evidence[at].attempts = std::move(failure.attempts);
    failure = std::move(evidence[at]);
  }
}

void Suspects::decide() {
  for (const bool followers : {false, true}) {
    for (auto& [name, suspect] : by_name) {
      if ((suspect.leader != nullptr) != followers) continue;
      Attempts& attempts = suspect.failure.attempts;
      attempts.leader = followers ? suspect.leader->test.id : "";
      if (followers) attempts.leaders_verdict = suspect.leader->decision.verdict.value();
      suspect.decision = judge::decide(suspect.failure.history, attempts, suspect.rules);
      const std::optional<judge::Step>& next = suspect.decision.next;
      if (!followers || !next) continue;
      // If the whole run that a follower needs was already made, or cannot be, judge it on its own.
      const bool needs_base = next->side == judge::Step::Side::base;
      if (std::ranges::count(needs_base ? attempts.on_base : attempts.log, AttemptScope::context,
                             &Attempt::scope) == 0 &&
          (!needs_base || attempts.control == Control::usable))
        continue;
      suspect.leader = nullptr;
      attempts.leader.clear();
      suspect.decision = judge::decide(suspect.failure.history, attempts, suspect.rules);
    }
  }
}

std::vector<JudgedFailure> Suspects::verdicts() const {
  std::map<std::string, JudgedFailure> by_id;
  const auto keep_the_worst = [&](JudgedFailure failure) {
    const auto rank = [](const JudgedFailure& one) {
      return one.blame() == Blame::flaky ? 0 : one.blame() == Blame::base ? 1 : 2;
    };
    const auto [kept, is_new] = by_id.try_emplace(failure.test, failure);
    if (!is_new && rank(failure) > rank(kept->second)) kept->second = std::move(failure);
  };
  for (const auto& [name, suspect] : by_name) {
    if (!suspect.decision.verdict) continue;
    JudgedFailure failure{suspect.failure, *suspect.decision.verdict};
    keep_the_worst(failure);
    for (const FailedTest& function : functions_) {
      if (!suspect.test.id.starts_with(function.test + "/")) continue;
      failure.test = function.test;
      failure.function = function.function;
      failure.signature = function.signature;
      failure.through_subtests = true;
      keep_the_worst(failure);
    }
  }
  std::vector<JudgedFailure> failures;
  failures.reserve(by_id.size());
  for (auto& [id, failure] : by_id) failures.push_back(std::move(failure));
  return failures;
}

void Suspects::add_notes_on_repeats(RepeatSummary& summary) const {
  for (const auto& [name, suspect] : by_name) {
    const Attempts& attempts = suspect.failure.attempts;
    if (suspect.failed_first() || suspect.decision.verdict) continue;
    const auto count = [](const std::vector<Attempt>& log, AttemptScope scope) {
      FailureCount all;
      for (const Attempt& attempt : log) {
        if (attempt.scope == scope) all.add(!attempt.passed);
      }
      return all;
    };
    const AttemptScope scope = attempts.log.back().scope;
    const FailureCount own = count(attempts.log, scope);
    const bool has_failed_alone = count(attempts.log, AttemptScope::repeat).failures > 0;
    const auto first_failure = std::ranges::find_if(
        attempts.log, [&](const Attempt& one) { return one.scope == scope && !one.passed; });
    if (own.failures == 0) {
      if (has_failed_alone) summary.need_other_tests.push_back(suspect.test.id);
    } else if (std::none_of(first_failure, attempts.log.end(), std::mem_fn(&Attempt::passed))) {
      summary.cannot_be_repeated.push_back(suspect.test.id);
    } else {
      summary.flaky_before.push_back({suspect.test.id, own, count(attempts.on_base, scope)});
    }
  }
  summary.base_name = settings_.base_name;
}

}  // namespace flaky::proof
