#include "render/phrases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::render {
namespace {

std::string out_of(const FailureRate& rate) {
  return fmt::format("{} of {}", with_commas(rate.failures), count_of(rate.executions, "run"));
}

}  // namespace

std::string times(std::uint32_t count) {
  return count == 1 ? "once" : count == 2 ? "twice" : count_of(count, "time");
}

std::string whole(double amount) {
  return with_commas(static_cast<std::uint64_t>(std::llround(std::max(amount, 0.0))));
}

std::string days_words(double days) {
  return days < 1 ? "less than a day" : count_of(static_cast<std::uint64_t>(days), "day");
}

std::string percent(double share) {
  return fmt::format("{:.{}f}%", share * 100,
                     share > 0 && share < 0.0095 ? (share < 0.00095 ? 2 : 1) : 0);
}

std::string share_of_runs(const FailureRate& rate) {
  return fmt::format("{} of runs ({} of {})", percent(rate.value()), with_commas(rate.failures),
                     with_commas(rate.executions));
}

std::string describe(const FailureRate& rate) {
  if (rate.executions == 0) return "not yet measured in CI";
  return fmt::format("{} ({}; likely {} to {})", percent(rate.value()), out_of(rate),
                     percent(rate.low), percent(rate.high));
}

std::string describe(const FailureRate& recent, const FailureRate& overall,
                     std::string_view period) {
  if (recent.executions == 0 || recent.executions == overall.executions) return describe(overall);
  return fmt::format("{} {}; {} of all {}", describe(recent), period, percent(overall.value()),
                     count_of(overall.executions, "run"));
}

std::string describe(const Cost& cost, std::string_view period) {
  std::vector<std::string> parts;
  if (cost.red_runs > 0) parts.push_back(count_of(cost.red_runs, "red run"));
  if (cost.pull_requests > 0)
    parts.push_back(count_of(cost.pull_requests, "pull request") + " blocked");
  if (cost.rerun_minutes >= 0.5) parts.push_back(whole(cost.rerun_minutes) + " min of re-runs");
  return parts.empty() || period.empty() ? join(parts, ", ")
                                         : fmt::format("{} {}", join(parts, ", "), period);
}

std::string period_of(const Findings& findings) {
  if (findings.judgement.since) return "since " + format_date(*findings.judgement.since);
  if (findings.judgement.window_end == Timestamp{}) return "in these runs";
  return "in the last " + days_words(findings.window_days);
}

std::string describe(const Reason& reason) {
  const std::string failures = count_of(reason.count, "failure");
  switch (reason.kind) {
    case ReasonKind::flip_window:
      return fmt::format("flipped {} inside one window", times(reason.count));
    case ReasonKind::same_commit:
      return fmt::format("failed {} on a commit where it also passed", times(reason.count));
    case ReasonKind::passed_on_retry:
      return fmt::format("passed on a retry {}", times(reason.count));
    case ReasonKind::in_experiments: return "both passed and failed in experiments on one commit";
    case ReasonKind::recurring_failure:
      return fmt::format("failed the same way on {} unrelated changes", with_commas(reason.count));
    case ReasonKind::pull_request_change:
      return fmt::format("{} came with a change's own commits", failures);
    case ReasonKind::default_branch_broken:
      return fmt::format("{} came while the default branch was broken", failures);
    case ReasonKind::mass_failure:
      return fmt::format("{} came when one error took down much of a run", failures);
    case ReasonKind::counted_once: return "is counted under its parent test or subtest";
    case ReasonKind::failing_streak:
      return fmt::format("failed its last {} runs in a row", with_commas(reason.count));
  }
  return {};
}

std::string_view describe(CauseBasis basis) {
  switch (basis) {
    case CauseBasis::experiment: return "shown by experiment";
    case CauseBasis::message: return "read from the error";
    case CauseBasis::source: return "guessed from the code";
    case CauseBasis::history: return "guessed from when it fails";
    case CauseBasis::model: return "guessed by a model";
    case CauseBasis::unknown: break;
  }
  return "guessed";
}

std::string cause_heading(CauseBasis basis) {
  return fmt::format("{}, {}", basis == CauseBasis::experiment ? "Cause" : "Likely cause",
                     describe(basis));
}

std::string describe(const Warning& warning) {
  return warning.message.starts_with(warning.file) ? warning.message
                                                   : warning.file + ": " + warning.message;
}

std::string describe_variants(const Verdict& verdict) {
  std::vector<std::string> names = verdict.variants;
  if (std::ranges::all_of(names, &std::string::empty)) return {};
  std::ranges::replace(names, std::string{}, "the unnamed variant");
  const std::string last = names.back();
  names.pop_back();
  return (verdict.confined ? "only on " : "on ") +
         (names.empty() ? last : join(names, ", ") + " and " + last);
}

std::string run_label(const RunInfo& run) {
  return run.attempt > 1 ? fmt::format("{} (attempt {})", run.id, run.attempt) : run.id;
}

std::string_view error_label(std::string_view signature) {
  return signature.empty() ? "(no message)" : signature;
}

std::string spaced_pattern(std::string_view pattern, std::size_t max_runs) {
  std::string spaced = pattern.size() > max_runs ? "…" : "";
  for (const char letter : pattern.substr(pattern.size() - std::min(pattern.size(), max_runs))) {
    if (!spaced.empty()) spaced += ' ';
    spaced += letter;
  }
  return spaced;
}

std::string latest_outcomes(const History& history, TestIndex test,
                            const std::vector<std::string>& variants, std::size_t most_runs) {
  std::string letters;
  for (auto run = history.runs.rbegin(); run != history.runs.rend() && letters.size() <= most_runs;
       ++run) {
    const bool covered = variants.empty() || std::ranges::count(variants, run->info.variant) > 0;
    if (!covered || run->info.is_provoked() || !run->ran.contains(test)) continue;
    const Incident* incident = run->incident_of(test);
    letters += incident == nullptr ? 'P' : incident->outcome == Outcome::failed ? 'F' : 'R';
  }
  std::ranges::reverse(letters);
  return spaced_pattern(letters, most_runs);
}

std::string_view message_of(const History& history, const FailureGroup& group) {
  const auto sampled = std::ranges::find_if(group.tests, [&](TestIndex test) {
    return history.samples.contains({test, group.signature});
  });
  return history.message_of(sampled != group.tests.end() ? *sampled : kNoTest, group.signature);
}

}  // namespace flaky::render
