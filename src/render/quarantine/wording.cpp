#include "render/quarantine/texts.hpp"

#include <fmt/format.h>

#include <cctype>
#include <cmath>
#include <vector>

#include "render/experiments.hpp"
#include "render/phrases.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::render {
namespace {

std::string one_time_in(double chance) {
  constexpr double kRarestShown = 1e-6;
  if (chance < kRarestShown) return "less than 1 in 1,000,000";
  return "1 in " + with_commas(static_cast<std::uint64_t>(std::llround(1 / chance)));
}

std::string what_it_waits_for(const quarantine::ReportedTest& test) {
  if (test.trial_due) {
    return fmt::format(
        "Its marker hides failures. It is tried without once the test changes, or from {}.",
        format_date(*test.trial_due));
  }
  if (test.streak && test.streak->convincing())
    return "Its clean streak is long enough, but its release has to wait.";
  if (test.streak) {
    return fmt::format("{} of the {} clean runs in a row that a release needs.",
                       with_commas(test.streak->clean_runs),
                       with_commas(test.streak->runs_needed()));
  }
  if (test.state == quarantine::State::marked && !test.marker) {
    return "Retries that the project set hide its failures. It can be released once they are "
           "removed.";
  }
  if (test.state == quarantine::State::marked) {
    return test.verdict != nullptr && test.verdict->status == Status::flaky
               ? "It still flakes, so its marker stays on until the test changes or stops flaking."
               : "Its marker stays on until the history is complete enough for a trial without it.";
  }
  return "Nothing is proposed for it now.";
}

std::string what_is_recorded(const quarantine::ReportedTest& test) {
  if (test.state != quarantine::State::marked) {
    return fmt::format("It has no marker any more. Its runs count from {}.",
                       format_date(test.state_date.value_or(Timestamp{})));
  }
  return !test.marker
             ? "It is retried by a marker or setting of the project's own, which is left alone."
             : "It shares the marker of another parameter of its definition.";
}

}  // namespace

std::string quarantine_title(const quarantine::Report& report) {
  using quarantine::Move;
  std::vector<std::string> parts;
  const auto add = [&](std::size_t count, std::string_view before, std::string_view noun,
                       std::string_view after = "") {
    if (count > 0) parts.push_back(fmt::format("{} {}{}", before, count_of(count, noun), after));
  };
  add(report.with(Move::add).size(), "quarantine", "flaky test");
  add(report.with(Move::release).size(), "release", "test",
      parts.empty() ? " from quarantine" : "");
  add(report.with(Move::unmark).size(), "try", "quarantined test", " without retries");
  add(report.with(Move::restore_marker).size(), "retry", "flaky test", " again");
  std::string title = parts.empty() ? "update the quarantine list" : join(parts, ", ");
  title[0] = static_cast<char>(std::toupper(title[0]));
  return title;
}

std::string release_sum(const quarantine::Streak& streak) {
  const std::string rate =
      streak.old_failures == 0
          ? fmt::format("Its old failure rate is not known, so {} is assumed",
                        percent(streak.old_rate()))
          : fmt::format("It used to fail {} of {} ({})", with_commas(streak.old_failures),
                        count_of(streak.old_runs, "run"), percent(streak.old_rate()));
  return fmt::format(
      "{}. At that rate, the chance of its {} clean runs in a row is (1 − {:.2g})^{}, or {}. A "
      "release needs {}.",
      rate, with_commas(streak.clean_runs), streak.old_rate(), streak.clean_runs,
      one_time_in(streak.chance()), one_time_in(streak.bar()));
}

std::string step_reason(const quarantine::ReportedTest& test) {
  using quarantine::Move;
  if (test.carried) return "Kept as it was proposed earlier.";
  switch (test.move) {
    case Move::add: return {};
    case Move::stay: return what_it_waits_for(test);
    case Move::widen:
      return "It flakes the same way in more variants: now " + join(test.variants, ", ") + ".";
    case Move::unmark:
      return test.source_changed ? "Its source has changed since it was marked."
                                 : "Its marker has been on long enough to look again.";
    case Move::restore_marker:
      return fmt::format("It flaked in {} without its marker.",
                         count_of(test.flakes.size(), "run")) +
             (!test.marker ? " No marker goes back: " + test.reason + "." : "");
    case Move::record: return what_is_recorded(test);
    case Move::rename:
      return test.former_id.empty() ? "It has moved to " + in_backticks(test.file) + "."
                                    : "It was listed as " + in_backticks(test.former_id) + ".";
    case Move::release:
      return test.proof
                 ? fmt::format("It is {}. {}", describe(*test.proof), describe_method(*test.proof))
                 : release_sum(*test.streak);
    case Move::drop:
      return "It was renamed or deleted: " + test.reason + "." +
             (test.marker_lost ? " If it was renamed and kept its marker, take that off by hand."
                               : "");
  }
  return {};
}

std::string retry_sentence(const quarantine::RetryOutlook& outlook) {
  using Ground = quarantine::RetryOutlook::Ground;
  const std::string answer = fmt::format("A retry is {} to help", name_of(outlook.answer));
  switch (outlook.ground) {
    case Ground::past_retries:
      return fmt::format("{}: it got through in {} of the {} in which it was retried.", answer,
                         with_commas(outlook.rescued), count_of(outlook.retried, "run"));
    case Ground::experiment:
      return fmt::format(
          "A retry will not help: an experiment showed its cause ({}), which lasts "
          "from one attempt to the next.",
          outlook.cause);
    case Ground::cause:
      return fmt::format(
          "{}: its likely cause ({}) {} from one attempt to the next.", answer, outlook.cause,
          outlook.answer == quarantine::RetryOutlook::Answer::likely ? "varies" : "tends to last");
    case Ground::passed_in_new_job:
      return "A retry may help: it passed in a new job on the same commit, but was never retried "
             "in the same process.";
    case Ground::none: break;
  }
  return "Whether a retry helps is not known: no run has retried it, and nothing points to a cause "
         "that would tell.";
}

std::string alert_predicate(const quarantine::Alert& alert) {
  using enum quarantine::AlertKind;
  switch (alert.kind) {
    case broken:
      return "is quarantined, but now fails every run. That is a break, not a flake, and it is not "
             "excused.";
    case new_error:
      return fmt::format(
          "is quarantined, but failed with a new error in {}. That is not excused unless you add "
          "it to the entry's signatures:",
          count_of(alert.error.runs.size(), "run"));
    case stuck_marker:
      return "has a marker that cannot be taken off safely. Please remove it by hand.";
    case old:
      return fmt::format(
          "has been quarantined since {}, which is getting old. Fix it or delete it.",
          format_date(*alert.since));
  }
  return {};
}

std::string why_left_out(const quarantine::LeftOut& test) {
  using Why = quarantine::LeftOut::Why;
  switch (test.why) {
    case Why::broken: return "broken, not flaky: it fails every run and needs a fix";
    case Why::excluded: return "excluded by pattern";
    case Why::turned_down:
      return "turned down by a maintainer; not proposed before " + format_date(test.until);
    case Why::gone: return "not on the base branch: renamed, deleted or never merged";
    case Why::being_edited:
      return "waits, since its entry or file was edited by hand on the branch";
    case Why::over_cap: return "waits for a later pull request";
  }
  return {};
}

}  // namespace flaky::render
