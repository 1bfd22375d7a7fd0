#include "proof/prover.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include "execute/rounds.hpp"
#include "history/merge.hpp"
#include "judge/decide.hpp"
#include "proof/suspects.hpp"
#include "support/flat_tables.hpp"
#include "support/text.hpp"

namespace flaky::proof {
namespace {
namespace proving {

using enum AttemptScope;
using execute::Request;
using judge::Step;
using Side = Step::Side;
using Group = std::vector<Suspect*>;

/// One real failure is enough to fail the build, so the quickest few of many are tried first.
constexpr std::size_t kMostInARound = 30;
/// Gives up on a command that is stopped by one flake or another every time.
constexpr std::uint32_t kMostTriesToFinish = 10;

class Prover {
 public:
  Prover(Round first_round, const execute::Trial& trial, Background& background,
         const Settings& settings)
      : rounds_{trial, {}},
        background_{background},
        settings_{settings},
        suspects_{background, settings},
        reference_{std::move(first_round)},
        whole_time_{reference_.end.took},
        turns_{settings.seed} {}

  Proof prove() && {
    set_budget();
    proof_.runner.fault = reference_.fault;

    if (!reference_.fault) suspects_.add_repeated(reference_, proof_.repeats);
    suspects_.add_failures(reference_);
    proof_.recorded = std::move(reference_.recorded);
    learn_of_the_rest(reference_, true);
    count_errors();
    do {
      suspects_.decide();
    } while (!proof_.runner.fault && !proof_.runner.too_many &&
             (run_next_step() || run_what_is_hidden()));
    proof_.runner.ran_to_the_end = has_hidden_nothing();
    proof_.failures = suspects_.verdicts();
    suspects_.add_notes_on_repeats(proof_.repeats);
    if (!proof_.runner.fault && !proof_.runner.too_many)
      proof_.budget_left = std::max(left(), Seconds{});
    return std::move(proof_);
  }

 private:
  // The budget. It decides which rounds run, and never what they prove.

  /// The default allows four whole runs, or more of a short suite. It adds time to try a slow test
  /// alone, and to finish a streak of failures on the base.
  void set_budget() {
    constexpr double kTriesAlone = 20;
    constexpr Seconds kHalfAnHour{1800};
    const Seconds whole_tries =
        std::max(std::clamp(8 * whole_time_, Seconds{300}, kHalfAnHour), 4.5 * whole_time_);
    rounds_.budget = settings_.budget.value_or(whole_tries + kTriesAlone * first_try_ +
                                               std::min(base_streak_, kHalfAnHour));
  }

  [[nodiscard]] Seconds left() const { return rounds_.left(); }

  /// The time left for a step. Once the build is certain to fail it is cut short, since more rounds
  /// only tell the author which other failures are theirs.
  [[nodiscard]] Seconds left_for(const Step& step, const Group& group) const {
    Seconds time = left();
    if (suspects_.has_a_red_one())
      time = std::min(time,
                      std::max(whole_time_ / 4, Seconds{120} - 2 * whole_time_) - rounds_.spent());
    if (step.optional && step.scope == context) {
      const Seconds allowance = group.front()->failed_first()
                                    ? std::max(whole_time_ / 10, Seconds{30} - whole_time_ / 2)
                                    : Seconds{60};
      time = std::min(time, allowance - spent_on_optional_);
    }
    return time;
  }

  [[nodiscard]] Seconds time_of(const Request& request) const {
    if (request.kind == Request::Kind::whole) return whole_time_ + request.pause;
    return request.copies * execute::time_of(request.tests) + start_up_.value_or(Seconds{}) +
           request.pause;
  }

  Round launch(Request request) {
    const bool is_whole = request.kind == Request::Kind::whole;
    // A round that takes far longer than it should has hung. The base may have to be compiled.
    std::optional<Seconds> limit =
        is_whole || !start_up_ ? 2 * whole_time_ + Seconds{30} : 5 * time_of(request) + Seconds{10};
    const bool goes_further = is_whole && !has_reached_all_;
    if (goes_further || (request.on_base && !has_run_base_)) limit = left();

    // A first run that stopped at a failure does not tell how long all the tests take, so set no
    // limit.
    if (goes_further && settings_.can_select && !settings_.budget) limit.reset();
    request.seed = std::uniform_int_distribution<std::uint32_t>{1, 999'999}(turns_);
    Round round = rounds_.run(request, limit);
    if (round.end.how == ProgramEnd::How::interrupted) proof_.runner.fault = round.fault;
    has_run_base_ = has_run_base_ || request.on_base;
    if (is_whole && request.on_base)
      base_streak_ =
          round.has_failure() ? base_streak_ + round.end.took + round.preparing : Seconds{};
    if (!is_whole && !request.on_base && !round.fault) {
      start_up_ =
          std::max(Seconds{}, round.end.took - request.copies * execute::time_of(request.tests));
      if (first_try_ == Seconds{}) first_try_ = std::min(round.end.took, whole_time_);
    }
    set_budget();
    return round;
  }

  void count_errors() {
    std::set<std::string_view> errors;
    for (const auto& [name, suspect] : suspects_.by_name) {
      if (suspect.failed_first() && suspect.leader == nullptr &&
          judge::decide(suspect.failure.history).blame() != Blame::base)
        errors.insert(suspect.test.id);
    }
    if (settings_.max_failures && errors.size() > *settings_.max_failures)
      proof_.runner.too_many = {errors.size(), *settings_.max_failures};
  }

  // The rounds that the verdicts need.

  /// These tests, with as many earlier tests as add little time. It prefers those that the change
  /// edits, then those in the same files, then those near the change, and within each kind the
  /// quickest.
  [[nodiscard]] Selection with_neighbours(const std::set<TestName>& names) const {
    std::set<std::string_view> files;
    for (const TestName& name : names) files.insert(name.file.empty() ? name.classname : name.file);
    const auto rank = [&](const TestResult& test) {
      if (suspects_.is_changed(test)) return 0;
      if (files.contains(test.name.file.empty() ? test.name.classname : test.name.file)) return 1;
      return background_.is_near_the_change(test) ? 2 : 3;
    };
    return execute::select_with_earlier(reference_, names, rank,
                                        std::max(whole_time_ / 400, Seconds{1} - whole_time_ / 70));
  }

  [[nodiscard]] Request request_for(const Step& step, const Group& group) const {
    Request request{.kind = Request::Kind::selected, .reseeded = step.reseeded};
    std::set<TestName> names;
    for (const Suspect* suspect : group) names.insert(suspect->test.name);
    request.is_cold = std::ranges::any_of(group, &Suspect::needs_cold);
    request.description = count_of(names.size(), "test");
    if (step.scope == polluters) {
      for (const Suspect* suspect : group) {
        for (const TestResult& test : suspect->polluters) names.insert(test.name);
      }
    }
    if (step.scope == context) {
      request.kind = Request::Kind::whole;
      request.description = "the whole command";
    } else if (step.scope == neighbours) {
      request.tests = with_neighbours(names);
    } else {
      request.tests = execute::select_alone(reference_, names);
    }
    if (step.scope == alone) request.description += " alone";
    if (step.scope == repeat) request.description += " that passed";
    if (step.scope != context && request.tests.size() > group.size())
      request.description +=
          " and " + count_of(request.tests.size() - group.size(), "earlier test");
    if (step.after_pause) {
      const auto pauses =
          std::ranges::count_if(group.front()->failure.attempts.log, &Attempt::after_pause);
      request.pause = Seconds{2 << pauses};
    }
    return request;
  }

  /// Returns whether there may be more to do.
  bool run_next_step() {
    std::map<Step, Group> groups;
    for (auto& [name, suspect] : suspects_.by_name) {
      if (suspect.decision.next && !suspect.is_dropped)
        groups[*suspect.decision.next].push_back(&suspect);
    }
    if (groups.empty()) return false;
    // Failures before repeats, tests that have never passed first, and whole runs and pauses last.
    const auto urgency = [](const auto& entry) {
      const auto& [step, group] = entry;
      const bool has_passed =
          std::ranges::any_of(group.front()->failure.attempts.log, &Attempt::passed);
      return std::tuple{step.optional, step.after_pause,
                        step.scope == context || step.scope == polluters, has_passed};
    };
    auto& [step, group] = *std::ranges::min_element(groups, {}, urgency);
    std::ranges::stable_sort(group, {}, [](const Suspect* one) { return one->test.seconds; });
    if (step.scope != context && step.scope != repeat)
      group.resize(std::min(group.size(), kMostInARound));
    const bool searches = step.scope == polluters && group.front()->polluters.empty();
    if (step.scope == polluters) group.resize(1);
    if (searches) {
      search_for_polluters(*group.front());
    } else if (!run_step(step, group)) {
      drop(group);
    }
    return true;
  }

  void drop(const Group& group) {
    const bool was_red = suspects_.has_a_red_one();
    for (Suspect* suspect : group) {
      suspect->is_dropped = true;
      if (!was_red && !proof_.runner.fault) suspect->failure.attempts.out_of_budget = true;
    }
  }

  /// How many copies of the tests to run in one launch. Copies are used only for tests that have
  /// passed every time since the first run. Separate launches find more, so use as many of those as
  /// the time allows.
  [[nodiscard]] std::uint32_t copies_for(const Step& step, const Group& group) const {
    constexpr std::uint32_t kTriesOfAFlake = 12;
    const auto only_passes = [](const Suspect* suspect) {
      const std::vector<Attempt>& log = suspect->failure.attempts.log;
      return (suspect->has_passed_cold || !suspect->failed_first()) &&
             std::all_of(log.begin() + 1, log.end(), std::mem_fn(&Attempt::passed));
    };
    if (!may_copy_ || settings_.fewest_launches == 0 || step.side != Side::change ||
        step.scope == context || !std::ranges::all_of(group, only_passes))
      return 1;
    const bool is_repeat = !group.front()->failed_first();
    Seconds start_up = whole_time_;
    for (const TestResult& test : reference_.results)
      start_up -= Seconds{test.is_subtest ? 0 : test.seconds};
    const double launches =
        std::max<double>(settings_.fewest_launches,
                         std::floor(whole_time_ / (is_repeat ? 5 : 20) /
                                    std::max(start_up_.value_or(start_up), Seconds{0.5})));
    const std::uint32_t tries = is_repeat ? settings_.repeats : kTriesOfAFlake;
    const auto done = static_cast<std::uint32_t>(group.front()->failure.attempts.log.size() - 1);
    return std::clamp(static_cast<std::uint32_t>(std::ceil(tries / launches)), 1U,
                      std::max(tries, done + 1) - done);
  }

  /// Records a round that ran copies. A failure there may come only from state that an earlier copy
  /// left, so it counts only if the same launch then passes. After any failure, stop using copies.
  void note_copies(const Request& request, const Round& round, const Step& step,
                   const Group& group) {
    if (round.has_failure() && !round.fault) {
      const Round again = launch(request);
      if (!again.has_failure() && !again.fault && again.has_copied) {
        suspects_.note(round, step, request, group);
        note_copies(request, again, step, group);
        may_copy_ = false;
        return;
      }
    }
    const bool has_passed = !round.has_failure() && !round.fault;
    may_copy_ = has_passed && round.has_copied;
    for (std::uint32_t copy = 0; has_passed && copy < (may_copy_ ? request.copies : 1); ++copy) {
      suspects_.note(round, step, request, group);
      proof_.repeats.rounds += group.front()->failed_first() ? 0 : 1;
    }
    for (Suspect* suspect : has_passed ? Group{} : group) {
      // Forget the passes so far, so that they do not outweigh this failure.
      std::vector<Attempt>& log = suspect->failure.attempts.log;
      std::erase_if(
          log, [&](const Attempt& one) { return one.scope == step.scope && one.scope != alone; });
      suspect->rules.repeats += settings_.repeats / 4;
      suspect->rules.has_failed_in_a_copy = true;
    }
  }

  /// Returns false if there is not enough time.
  bool run_step(const Step& step, const Group& group) {
    Request request = request_for(step, group);
    request.copies = copies_for(step, group);
    if (request.copies > 1)
      request.description += fmt::format(", {} times in each launch", request.copies);
    std::vector<bool> sides{step.side == Side::base};
    if (step.side == Side::both) {
      // Pick at random which side goes first, so that a fault on every second run favours neither.
      const bool base_first = std::bernoulli_distribution{}(turns_);
      sides = {base_first, !base_first};
    }
    const Seconds expected = time_of(request) * static_cast<double>(sides.size());
    if (expected >= left_for(step, group)) return false;
    if (step.optional && step.scope == context) spent_on_optional_ += expected;
    if (!group.front()->failed_first() && step.side == Side::change && request.copies == 1)
      ++proof_.repeats.rounds;
    for (const bool on_base : sides) {
      request.on_base = on_base;
      Round round = launch(request);
      if (rounds_.was_cut_short(round)) return false;
      request.copies > 1 ? note_copies(request, round, step, group)
                         : suspects_.note(round, step, request, group);
      if (on_base || !group.front()->failed_first()) continue;
      if (step.scope == context) learn_from_whole(std::move(round), !step.optional);
    }
    return true;
  }

  /// Bisects the tests that ran before the suspect. The next round checks whether the result fails
  /// it.
  void search_for_polluters(Suspect& suspect) {
    const std::set<TestName> own{suspect.test.name};
    Selection earlier = execute::select_with_earlier(
        reference_, own, [](const TestResult&) { return 0; }, Seconds::max());
    std::erase_if(earlier, [&](const TestResult* test) { return test->name == suspect.test.name; });
    std::span<const TestResult* const> rest{earlier};
    while (rest.size() > 1) {
      const auto newer = rest.subspan(rest.size() / 2);
      Request request{.kind = Request::Kind::selected,
                      .tests = {newer.begin(), newer.end()},
                      .description = "1 test after fewer and fewer earlier tests"};
      request.tests.push_back(&suspect.test);
      if (proof_.runner.fault || time_of(request) >= left_for({}, {&suspect}) - whole_time_) break;
      const bool fails = std::ranges::any_of(launch(request).results, [&](const TestResult& test) {
        return test.name == suspect.test.name && test.outcome == Outcome::failed &&
               test.signature == suspect.test.signature;
      });
      rest = fails ? newer : rest.first(rest.size() / 2);
    }
    if (rest.empty() || (rest.size() > 1 && rest.size() == earlier.size()))
      suspect.rules.impossible.insert(polluters);
    for (const TestResult* test : rest) suspect.polluters.push_back(*test);
  }

  // What the failures may have hidden.

  [[nodiscard]] bool has_hidden_nothing() const {
    return has_passed_whole_ || (has_reached_all_ && has_seen_exit_ && skipped_.empty());
  }

  /// Notes how far a round of all or nearly all tests got, and which skipped tests are still in
  /// doubt.
  void learn_of_the_rest(const Round& round, bool is_whole) {
    const bool has_passed = round.end.succeeded() && !round.has_failure();
    has_passed_whole_ = has_passed_whole_ || (is_whole && has_passed && !round.unfinished);
    if (has_passed_whole_) return;
    if (is_whole && !round.unfinished) {
      has_reached_all_ = true;
      has_seen_exit_ = has_seen_exit_ || !round.exit_unseen;
    }
    // A test may skip itself because an earlier one has failed.
    std::set<std::string_view> processes_with_failure;
    for (const TestResult& test : round.results) {
      if (test.outcome == Outcome::failed) {
        failing_.insert(test.name);
        processes_with_failure.insert(test.process);
      }
      if (test.outcome != Outcome::skipped || !processes_with_failure.contains(test.process)) {
        seen_.insert(test.name);
        skipped_.erase(test.name);
      } else if (!seen_.contains(test.name)) {
        skipped_.insert(test.name);
      }
    }
  }

  void learn_from_whole(Round round, bool counts) {
    // One hang may be just another flake, so only a second one is a fault.
    if (round.fault && counts &&
        (round.fault->kind != objection::RoundFault::Kind::timeout ||
         std::exchange(has_hung_, true)))
      proof_.runner.fault = round.fault;
    if (round.fault || !round.start_obstacle.empty()) return;
    const bool goes_further = round.results.size() > reference_.results.size();
    if (goes_further) suspects_.add_repeated(round, proof_.repeats);
    take_in(round, true);
    if (!goes_further) return;
    whole_time_ = std::max(whole_time_, round.end.took);
    set_budget();
    reference_ = std::move(round);
  }

  /// Adds a later round's results. A test that the first round did not reach is judged and recorded
  /// by its first result.
  void take_in(const Round& round, bool is_whole) {
    suspects_.add_failures(round);
    if (!has_passed_whole_)
      proof_.recorded = with_first_results(std::move(proof_.recorded), round.recorded);
    learn_of_the_rest(round, is_whole);
  }

  static History with_first_results(History recorded, History later) {
    if (later.runs.empty() || recorded.runs.empty()) return recorded;
    IdSet has_run;
    recorded.runs.front().ran.for_each(
        [&](TestIndex test) { has_run.insert(recorded.tests[test].id); });
    Run& run = later.runs.front();
    std::erase_if(run.incidents,
                  [&](const Incident& one) { return has_run.contains(later.tests[one.test].id); });
    std::erase_if(run.named,
                  [](const auto& column) { return column.first != run_column::kErrors; });
    for (auto& [name, cells] : run.named)
      std::erase_if(cells, [&](const Cell& cell) { return run.incident_of(cell.test) == nullptr; });
    const bool adds_a_test = std::ranges::any_of(
        run.ran.members(), [&](TestIndex test) { return !has_run.contains(later.tests[test].id); });
    return adds_a_test ? history::merge({std::move(recorded), std::move(later)}) : recorded;
  }

  /// The next round to run for what the failures may have hidden. Nothing if no round can show
  /// more.
  [[nodiscard]] std::optional<Request> request_for_the_rest() const {
    const auto always_fails = [&](const TestName& name) {
      const auto suspect = suspects_.by_name.find(name);
      return suspect != suspects_.by_name.end() && suspect->second.decision.verdict &&
             suspect->second.decision.verdict->blame() == Blame::base;
    };
    const bool can_pass_whole = std::ranges::none_of(failing_, always_fails);
    Request whole{.kind = Request::Kind::whole,
                  .reseeded = tries_to_finish_ > 0,
                  .description = "the whole command"};
    for (const auto& [name, suspect] : suspects_.by_name) {
      if (always_fails(name)) whole.broken.push_back(&suspect.test);
    }
    if (!has_reached_all_ || !settings_.can_select)
      return can_pass_whole || tries_to_finish_ == 0 ? std::optional{whole} : std::nullopt;
    std::set<std::string_view> files;
    for (const TestName& name : failing_) files.insert(name.file);
    std::set<TestName> names;
    for (const TestResult& test : reference_.results) {
      const bool is_skipped = skipped_.contains(test.name);
      // A skipped test may need the flake and its other neighbours to pass first.
      const bool is_wanted = has_seen_exit_
                                 ? is_skipped || files.contains(test.name.file)
                                 : is_skipped || !failing_.contains(test.name) || !skipped_.empty();
      // Go runs a whole function for any of its subtests.
      TestName function = test.name;
      function.name.resize(std::min(function.name.find('/'), function.name.size()));
      const bool is_in_failing_function =
          !has_seen_exit_ && function != test.name && failing_.contains(function);
      if (is_wanted && !always_fails(test.name) && !test.through_subtests &&
          !is_in_failing_function)
        names.insert(test.name);
    }
    if (names.empty()) return can_pass_whole ? std::optional{whole} : std::nullopt;
    return Request{.kind = Request::Kind::selected,
                   .tests = execute::select_alone(reference_, names),
                   .in_context = !has_seen_exit_,
                   .description = "what the failures may have hidden"};
  }

  /// Returns whether there may be more to do.
  bool run_what_is_hidden() {
    if (suspects_.has_a_red_one() || has_hidden_nothing() || tries_to_finish_ == kMostTriesToFinish)
      return false;
    const std::optional<Request> request = request_for_the_rest();
    // If every test fails on the base too, there is nothing else to run.
    if (!request && has_reached_all_ && settings_.can_select) has_seen_exit_ = true;
    if (!request || time_of(*request) >= left()) return false;
    ++tries_to_finish_;
    Round round = launch(*request);
    if (rounds_.was_cut_short(round) || !round.start_obstacle.empty()) return false;
    if (request->kind == Request::Kind::whole) {
      // If every test was left out as broken on the base, a runner may write no report. That is no
      // fault.
      if (request->broken.size() == reference_.results.size() && round.end.succeeded() &&
          round.results.empty())
        round = {.end = round.end};
      learn_from_whole(std::move(round), true);
      return true;
    }
    if (round.fault && request->in_context) proof_.runner.fault = round.fault;
    if (round.fault) has_reached_all_ = false;
    has_seen_exit_ = has_seen_exit_ || (round.end.succeeded() && !round.has_failure());
    take_in(round, false);
    return true;
  }

  execute::Rounds rounds_;
  Background& background_;
  const Settings& settings_;
  Suspects suspects_;
  /// The whole round that ran the most tests. Re-runs follow its order.
  Round reference_;
  Seconds whole_time_;
  std::mt19937 turns_;
  Proof proof_;

  Seconds spent_on_optional_{};
  /// The total time of the base's current streak of failed whole runs.
  Seconds base_streak_{};
  /// The start-up time of the last partial round, and the total time of the first one.
  std::optional<Seconds> start_up_;
  Seconds first_try_{};
  bool has_run_base_ = false;
  bool has_hung_ = false;
  bool may_copy_ = true;

  bool has_passed_whole_ = false;
  /// Some whole round reached all its tests and checks.
  bool has_reached_all_ = false;
  /// It has been shown that only the known failures set the exit status.
  bool has_seen_exit_ = false;
  std::set<TestName> failing_;
  /// `seen_` has the tests that ran, or were skipped before any failure. `skipped_` has those that
  /// were only skipped after a failure.
  execute::NameSet seen_;
  std::set<TestName> skipped_;
  std::uint32_t tries_to_finish_ = 0;
};

}  // namespace proving
}  // namespace

Proof prove(Round first, const execute::Trial& trial, Background& background,
            const Settings& settings) {
  return proving::Prover{std::move(first), trial, background, settings}.prove();
}

}  // namespace flaky::proof
