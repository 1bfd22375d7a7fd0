#include "render/trend.hpp"

#include <algorithm>

namespace flaky::render {

std::vector<TrendDay> daily_trend(const Findings& findings, int max_days) {
  const std::vector<Run>& runs = findings.history.runs;
  if (runs.empty() || runs.back().info.started_at == Timestamp{}) return {};
  std::vector<std::uint32_t> flakes(runs.size());
  for (const Verdict& verdict : findings.judgement.verdicts) {
    for (const RunIndex run : verdict.flaked_in) ++flakes[run];
  }
  const auto day_of = [](const Run& run) { return std::chrono::floor<Days>(run.info.started_at); };
  const auto first = std::max(day_of(runs.front()), day_of(runs.back()) - Days{max_days - 1});
  std::vector<TrendDay> trend;
  for (auto day = first; day <= day_of(runs.back()); day += Days{1}) trend.push_back({.day = day});
  for (RunIndex run = 0; run < runs.size(); ++run) {
    if (day_of(runs[run]) < first || runs[run].info.is_provoked()) continue;
    TrendDay& day = trend[static_cast<std::size_t>((day_of(runs[run]) - first).count())];
    ++day.runs;
    day.flaky_runs += flakes[run] > 0 ? 1 : 0;
    day.flakes += flakes[run];
  }
  return trend;
}

}  // namespace flaky::render
