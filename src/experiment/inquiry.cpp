#include "experiment/inquiry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "experiment/polluters.hpp"
#include "judge/statistics.hpp"
#include "support/ranges.hpp"
#include "support/secrets.hpp"
#include "support/text.hpp"

namespace flaky::experiment {
namespace {

using Result = Observation::Result;

/// The significance level. Five failures of five against none of five just meets it.
constexpr double kByChance = 0.005;
constexpr std::uint32_t kMostConfirmingRuns = 150;
/// A test is flaky by itself once it has failed this often with nothing changed, within these runs.
constexpr std::uint32_t kPlainFailures = 5;
constexpr std::uint32_t kFewestPlainRuns = 20;
constexpr std::uint32_t kMostPlainRuns = 60;

std::vector<PlacedTest> unplaced(const Ids& ids) {
  return transformed(ids, [](const std::string& id) { return PlacedTest{id}; });
}

}  // namespace

FailureCount Inquiry::Tally::of(Result wanted) const {
  return {wanted == Result::passed ? passes : failed.failures, failed.runs};
}

Inquiry::Inquiry(Lab& lab, const TestResult& test, Clues clues)
    : lab_{lab}, test_{test}, clues_{std::move(clues)} {}

Inquiry::Tally& Inquiry::tally_of(const Condition& control) {
  return control == plain_ ? plain_tally_ : suite_tally_;
}

void Inquiry::note_other_error(const Condition& condition, const Observation& seen) {
  constexpr std::size_t kMostOtherErrors = 5;
  std::vector<Reproduction>& others = result_.other_errors;
  const auto is_alike = [&](const Reproduction& one) {
    return one.message == seen.message ||
           (one.condition.company == condition.company && one.condition.factor == condition.factor);
  };
  if (const auto known = std::ranges::find_if(others, is_alike); known != others.end()) {
    known->count.add(true);
  } else if (others.size() < kMostOtherErrors) {
    others.push_back(
        {.test = test_.id, .condition = condition, .count = {1, 1}, .message = seen.message});
  }
}

bool Inquiry::has_wanted_error(const Condition& condition, const Round& round,
                               const Observation& seen) const {
  constexpr std::size_t kTellingStart = 80;
  // A retry that was reported without its error may have had the wanted one.
  if (!clues_.is_recorded_error || (seen.was_rescued && seen.signature.empty())) return true;
  // Compare only the start of a long error. It often ends in a dump of state, which changes with
  // every test that is left out.
  if (condition.company == Company::chosen && last_failure_ &&
      seen.message.size() > kTellingStart &&
      last_failure_->seen.message.starts_with(seen.message.substr(0, kTellingStart))) {
    return true;
  }
  return clues_.is_recorded_error(round, test_);
}

Observation Inquiry::count(const Condition& condition, const Round& round) {
  Observation seen = lab_.observe(round, test_);
  if (seen.result == Result::failed && !has_wanted_error(condition, round, seen)) {
    seen.result = Result::other_error;
    note_other_error(condition, seen);
  }
  const bool failed = seen.result == Result::failed;
  if (condition == plain_ || condition == whole_suite()) {
    tally_of(condition).failed.add(failed);
    tally_of(condition).passes += seen.result == Result::passed ? 1 : 0;
  }
  if (seen.result == Result::absent) return seen;
  auto tried = std::ranges::find_if(result_.tried, [&](const SearchResult::Tried& one) {
    return one.condition.company == condition.company && one.condition.factor == condition.factor;
  });
  if (tried == result_.tried.end()) tried = result_.tried.insert(tried, {condition});
  ++tried->runs;
  failing_streak_ = failed ? failing_streak_ + 1 : 0;
  // A test that passes only in another time zone, say, is broken in this one.
  const bool is_unchanged = condition.factor == Factor::none || condition.has_seed();
  if (seen.result == Result::passed && is_unchanged && !first_pass_)
    first_pass_ = {condition, seen};
  if (!failed) return seen;
  if (failures_++ == 0) result_.sample = failure_in(round, test_, seen);
  if (condition == plain_) failing_seed_ = lab_.last_seed();
  last_failure_ = {condition, seen};
  return seen;
}

Observation Inquiry::attempt(const Condition& condition) {
  return count(condition, lab_.run(condition, &test_));
}

bool Inquiry::fails(const Condition& condition) {
  return attempt(condition).result == Result::failed;
}

std::vector<std::size_t> Inquiry::rank(const Ids& candidates) {
  // Reading the source of more would cost more than the rounds that it saves.
  constexpr std::size_t kMostRead = 3000;
  const auto text_of = [&](const TestResult& test) {
    const bool reads = clues_.source_of && candidates.size() <= kMostRead;
    return test.id + "\n" + (reads ? clues_.source_of(test) : "");
  };
  auto texts = transformed(candidates, [&](const auto& id) { return text_of(*lab_.find(id)); });
  std::vector<std::size_t> ranked = rank_by_shared_words(
      text_of(test_) + clues_.reached_code + (last_failure_ ? last_failure_->seen.raw_failure : ""),
      texts);
  std::ranges::stable_partition(
      ranked, [&](std::size_t at) { return clues_.known_polluters.contains(candidates[at]); });
  return ranked;
}

Ids Inquiry::suspects() {
  const Ids company = lab_.company_of(test_);
  return transformed(rank(company), [&](std::size_t at) { return company[at]; });
}

/// Alternates the condition with the control, so that a slow spell affects both. Returns the
/// condition's counts if only it gives the `wanted` result, and nothing as soon as the control does
/// too. The run that suggested the condition is not counted.
std::optional<FailureCount> Inquiry::confirm(const Condition& condition, const Condition& control,
                                             Result wanted, std::uint32_t patience) {
  // Stress needs more controls, since it also fails a test that is flaky without it.
  const std::uint32_t fewest_controls = condition.is_stress() ? kFewestPlainRuns : 0;
  const Tally& controls = tally_of(control);
  FailureCount treated;
  for (std::uint32_t fresh = 0; treated.runs < kMostConfirmingRuns;) {
    // Add an extra control, or the condition would be blamed for whatever fails every second run.
    if (treated.failures > 0 && treated.runs % 2 == 1 && attempt(control).result == wanted)
      return std::nullopt;
    treated.add(attempt(condition).result == wanted);
    if (treated.failures == 0 && treated.runs >= patience) break;
    if (treated.failures == 0) continue;
    for (const auto enough = std::max(treated.runs, fewest_controls);
         controls.failed.runs < enough || fresh < std::min(treated.runs, 2U); ++fresh) {
      if (attempt(control).result == wanted) return std::nullopt;
    }
    if (treated.failures >= 3 && judge::chance_of_split(treated, controls.of(wanted)) <= kByChance)
      return treated;
  }
  return std::nullopt;
}

/// A quick confirmation in forks of one process, for a polluter that always has its effect. Forks
/// share their seeds, so two processes must agree. The second also checks the command that is shown
/// to people.
std::optional<FailureCount> Inquiry::confirm_in_forks(const Condition& condition) {
  constexpr std::uint32_t kPairs = 3;
  fails_on_import_ = false;
  if (condition.company != Company::chosen || !lab_.harness().traits.forks ||
      lab_.plain_command(condition, test_).empty()) {
    return std::nullopt;
  }
  const auto differs = [&](const Round& round) {
    fails_on_import_ = round.failed_in_fork_alone;
    return count(condition, round).result == Result::failed && round.pairs_that_differed == kPairs;
  };
  if (!differs(lab_.run(condition, &test_, {kPairs})) ||
      !differs(lab_.run_plain_command(condition, test_, kPairs))) {
    return std::nullopt;
  }
  is_command_tried_ = true;
  plain_tally_.failed.runs += 2 * kPairs;
  plain_tally_.passes += 2 * kPairs;
  return FailureCount{2 * (kPairs + 1), 2 * (kPairs + 1)};
}

bool Inquiry::confirm_failure(const Condition& condition, const Condition& control,
                              std::uint32_t patience) {
  auto treated = confirm_in_forks(condition);
  if (!treated) treated = confirm(condition, control, Result::failed, patience);
  if (!treated) return false;
  if (condition.company == Company::chosen && last_failure_->seen.is_unattributed &&
      lab_.run(condition, nullptr).fault) {
    return false;  // The other tests crash without this one.
  }
  found_ = {.condition = condition,
            .count = *treated,
            .control = tally_of(control).failed,
            .polluters = unplaced(condition.after),
            .by_import = fails_on_import_,
            .message = last_failure_->seen.message};
  return true;
}

/// Finds the tests that make this one fail or, for one that fails alone, pass.
bool Inquiry::follow_company(const Lead& lead, Result wanted) {
  const Ids& before = lead.seen.before;
  if (before.empty() || plain_.company != Company::alone) return false;
  lab_.harness().say(fmt::format("{} {} after {}. Narrowing those down.", test_.id,
                                 wanted == Result::failed ? "failed" : "fails alone, and passed",
                                 count_of(before.size(), "other test")));
  const auto after = [&](const Subset& subset) {
    Condition condition{.company = Company::chosen};
    if (!lab_.harness().traits.takes_order) condition.order = lead.condition.order;
    for (const std::size_t at : subset) condition.after.push_back(before[at]);
    return condition;
  };
  const auto narrowed = narrow(
      rank(before), [&](const Subset& subset) { return attempt(after(subset)).result == wanted; });
  if (!narrowed) return false;
  const Condition condition = after(narrowed->needed);
  const std::uint32_t patience = 8 + 2 * narrowed->tries;
  if (wanted == Result::failed) return confirm_failure(condition, plain_, patience);
  const auto passes = confirm(condition, plain_, wanted, patience);
  if (!passes) return false;
  found_ = {.condition = plain_,
            .count = plain_tally_.failed,
            .control = {passes->runs - passes->failures, passes->runs},
            .needs = unplaced(condition.after),
            .message = last_failure_->seen.message};
  return true;
}

/// Looks for the tests that this one needs, after it has failed every time alone.
bool Inquiry::follow_passes() {
  constexpr std::uint32_t kOrdersTried = 6;
  if (plain_.company != Company::alone) return false;
  for (std::uint32_t order = 0; !first_pass_ && order < kOrdersTried; ++order) {
    attempt({.company = Company::reordered,
             .order = order <= Condition::kReversed ? order : lab_.new_seed()});
  }
  return first_pass_ && follow_company(Lead{*first_pass_}, Result::passed);
}

/// Whether the seed of a failure fails it every time, while other seeds do not.
bool Inquiry::pin_seed(Factor factor) {
  constexpr std::uint32_t kMostPairs = 30;
  const Condition pinned = plain_.with(factor, std::to_string(failing_seed_));
  FailureCount treated;
  FailureCount control;
  while (treated.runs < kMostPairs && fails(pinned)) {
    treated.add(true);
    const std::string message = last_failure_->seen.message;
    control.add(fails(plain_));
    // Add an extra control, or the seed would be blamed for whatever fails every second run.
    if (treated.runs % 2 == 1) control.add(fails(plain_));
    // The level is stricter because the test is repeated after every pair.
    if (judge::chance_of_split(treated, control) > kByChance / 5) continue;
    found_ = {
        .condition = pinned, .count = treated, .control = plain_tally_.failed, .message = message};
    return true;
  }
  return false;
}

bool Inquiry::follow_plain() {
  const FailureCount& count = plain_tally_.failed;
  while (count.runs < kPlainFailures) attempt(plain_);
  if (plain_tally_.passes == 0 && follow_passes()) return true;
  if (is_hurried_) return count.failures > 0;
  const std::uint32_t last = count.runs + kMostPlainRuns;
  while (count.runs < kFewestPlainRuns) attempt(plain_);
  if (plain_tally_.passes > 0 && plain_.company == Company::alone && failing_streak_ < failures_) {
    const std::uint32_t seed = failing_seed_;
    for (const Factor factor : lab_.harness().traits.seeds) {
      failing_seed_ = seed;
      if (pin_seed(factor)) return true;
    }
  }
  while (count.failures < kPlainFailures && count.runs < last) attempt(plain_);
  return count.failures >= kPlainFailures;
}

bool Inquiry::follow(const Lead& lead) {
  const Condition& condition = lead.condition;
  if (!last_failure_) last_failure_ = lead;
  const std::uint32_t plain_failures = plain_tally_.failed.failures;
  const auto fails_plainly = [&] { return plain_tally_.failed.failures > plain_failures; };
  // Without forks each control costs a round anyway, so run them before narrowing.
  const std::uint32_t early_controls = lab_.harness().traits.forks && !first_pass_ ? 1 : 3;
  while (plain_tally_.failed.runs < early_controls && !fails_plainly() && condition != plain_)
    attempt(plain_);
  if (condition == plain_ || fails_plainly()) return follow_plain();

  const std::uint32_t patience = condition.is_stress() ? 20 : 4;
  if (condition.factor != Factor::none && condition.factor != Factor::workers &&
      confirm_failure(plain_.with(condition.factor, condition.value), plain_, patience)) {
    return true;
  }
  if (!fails_plainly() && !condition.is_stress() && follow_company(lead, Result::failed))
    return true;
  if (!fails_plainly() && condition.company == Company::suite && condition.is_stress())
    return confirm_failure(condition, whole_suite(), patience / 2);
  const bool is_whole = condition.company >= Company::suite && condition.company != plain_.company;
  if (!fails_plainly() && is_whole && confirm_failure(condition.with(Factor::none), plain_, 10)) {
    // The whole order does reproduce it. So the narrowing was unlucky, or a later test is to blame
    // by running in parallel or by being loaded.
    Lead again = *last_failure_;
    if (condition.company == Company::suite) again.seen.before = lab_.company_of(test_);
    follow_company(again, Result::failed);
    return true;
  }
  return fails_plainly() && follow_plain();
}

/// The best reproduction so far. A failure with nothing changed is confirmed without a control.
Reproduction Inquiry::best() const {
  constexpr std::uint32_t kTellingStreak = 15;
  Reproduction best = found_.value_or(Reproduction{});
  best.confirmed = true;
  if (found_) return best;
  if (last_failure_) best.message = last_failure_->seen.message;
  if (plain_tally_.failed.failures > 0) {
    best.condition = plain_;
    best.count = plain_tally_.failed;
    if (failing_streak_ == failures_ && failures_ >= kTellingStreak)
      best.course = first_pass_ ? Reproduction::Course::ever_since : Reproduction::Course::always;
  } else if (suite_tally_.failed.failures > 0) {
    best.condition = whole_suite();
    best.count = suite_tally_.failed;
    best.control = plain_tally_.failed;
  } else {
    best.confirmed = false;
    if (last_failure_) best.condition = last_failure_->condition;
    if (best.condition.company == Company::chosen) best.condition = {.company = Company::reordered};
    best.count = {failures_, failures_};
  }
  return best;
}

/// Adds the command for people to run. It selects tests differently from us, so check that it
/// fails.
void Inquiry::attach_command(Reproduction& reproduction) {
  const Condition& condition = reproduction.condition;
  reproduction.command = lab_.plain_command(condition, test_);
  if ((is_command_tried_ || condition.company == Company::suite) && !reproduction.command.empty())
    return;
  // Enough to see it fail 99 times in 100, if the command is as good.
  const auto tries = static_cast<std::uint32_t>(4.6 / reproduction.count.rate());
  FailureCount own;
  try {
    while (!reproduction.command.empty() && own.failures == 0 && own.runs < tries) {
      const Round round = lab_.run_plain_command(condition, test_);
      const Observation seen = lab_.observe(round, test_);
      own.add(seen.result == Result::failed && !seen.was_rescued &&
              has_wanted_error(condition, round, seen));
      if (seen.result == Result::absent) break;
    }
  } catch (const OutOfTime&) {
    return;
  }
  if (own.failures == 0) {
    reproduction.command =
        known_secrets().mask_text(lab_.harness().own_command(test_.id, condition));
    return;
  }
  reproduction.count.failures += own.failures;
  reproduction.count.runs += own.runs;
}

SearchResult Inquiry::conclude() {
  result_.best = best();
  result_.best.test = test_.id;
  result_.best.suite = lab_.outline();
  if (last_failure_) result_.best.signature = last_failure_->seen.signature;
  result_.best.has_passed = first_pass_.has_value();
  if (result_.best.confirmed && !lab_.is_elsewhere()) attach_command(result_.best);
  return result_;
}

}  // namespace flaky::experiment
