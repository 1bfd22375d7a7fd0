#include "app/collect/notices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "app/collect/variants.hpp"
#include "support/text.hpp"

namespace flaky::app::collect {
namespace {

constexpr std::size_t kMostNamed = 5;

std::string some_of(std::vector<std::string> names) {
  if (names.size() > kMostNamed) {
    const std::size_t more = names.size() - kMostNamed;
    names.resize(kMostNamed);
    names.push_back(fmt::format("and {} more", more));
  }
  return join(names, ", ");
}

/// The re-runs whose first attempt is nowhere.
std::vector<std::string> runs_with_gaps(const Haul& haul, const Event& event) {
  // While artifacts are left unread, one of them may be the attempt that is missing.
  std::set<std::string> gaps = haul.unread == 0 ? haul.reruns : std::set<std::string>{};
  if (event.subject.attempt > 1 && !event.fork && !haul.earlier_attempt_listed) {
    gaps.insert(event.subject.id);
  }
  for (const Run& run : haul.stored.history.runs) {
    if (run.info.attempt == 1) gaps.erase(run.info.id);
  }
  return {gaps.begin(), gaps.end()};
}

std::string first_run_notice(const Event& event, const CollectSettings& settings) {
  return fmt::format(
      "There is no history yet: no earlier run's results were found. It builds up as this step "
      "runs, and needs the step to run on pushes to {} too. To start from earlier runs, set the "
      "input 'artifacts' to the names of the artifacts that hold their reports (now {}).",
      event.default_branch, join(settings.artifact_patterns, ", "));
}

std::string partial_notice(const Haul& haul, const Event& event) {
  if (haul.has_whole && !event.trusted) {
    return fmt::format("The history is partial: steps on {} are still filling it in.",
                       event.default_branch);
  }
  return fmt::format(
      "The history is partial: {} read, and the rest did not fit in the request budget or could "
      "not be had from GitHub. The next step on {} goes on with them.",
      count_of(haul.read, "artifact") + (haul.read == 1 ? " was" : " were"), event.default_branch);
}

}  // namespace

std::vector<std::string> history_notices(const Haul& haul, const Event& event,
                                         const CollectSettings& settings) {
  std::vector<std::string> notices;
  if (haul.interrupted) return notices;
  const bool has_past = std::ranges::any_of(
      haul.stored.history.runs, [&](const Run& run) { return run.info.id != event.subject.id; });
  if (haul.partial) {
    notices.push_back(partial_notice(haul, event));
  } else if (!has_past && !haul.whole_lost) {
    notices.push_back(first_run_notice(event, settings));
  } else if (!haul.has_whole && !event.trusted) {
    notices.push_back(fmt::format(
        "No stored history was found, so this step read {}. Run the step on pushes to {} or on a "
        "schedule too: it then stores the history, and other steps need only a few requests.",
        count_of(haul.read, "earlier artifact"), event.default_branch));
  }
  if (const auto gaps = runs_with_gaps(haul, event); !gaps.empty()) {
    notices.push_back(fmt::format(
        "The history has a gap: the first attempt of run {} left no results. \"Re-run all jobs\" "
        "hides earlier attempts' artifacts{}.",
        some_of(gaps),
        settings.history_branch.empty() ? "; set the input 'history-branch' to keep them" : ""));
  }
  return notices;
}

std::string no_service_notice() {
  return fmt::format(
      "This runner has no artifact upload service, so the history was not uploaded. Add a step "
      "that "
      "uploads the output 'history-file' as the artifact '{}', or set the input 'history-branch'.",
      kHistoryName);
}

std::string short_retention_notice(Days retention) {
  return fmt::format(
      "This repository keeps artifacts for {}, so a longer quiet spell would lose the history. Set "
      "the input 'history-branch' to keep it for good.",
      count_of(static_cast<std::uint64_t>(retention.count()), "day"));
}

std::optional<Warning> unmatched_leg_warning(const history::Stored& stored, const RunInfo& leg) {
  const auto quoted = [](const std::string& variant) { return "'" + variant + "'"; };
  std::vector<std::string> others = unmatched_variants(stored, leg);
  if (others.empty()) return std::nullopt;
  std::ranges::transform(others, others.begin(), quoted);
  return Warning{
      "",
      fmt::format("This job's variant, {}, cannot be matched with those that earlier artifacts' "
                  "names give ({}), so their runs stay apart. If it is one of them, set the "
                  "input 'variant' to that.",
                  quoted(leg.variant), some_of(std::move(others)))};
}

}  // namespace flaky::app::collect
