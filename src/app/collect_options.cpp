#include "app/collect_options.hpp"

#include <algorithm>

#include "app/common_options.hpp"
#include "github/matrix.hpp"
#include "support/text.hpp"

namespace flaky::app {

namespace {

constexpr int kMostKeptDays = 36'500;
/// Enough to tell a recovered test from a healthy one, and to release one from quarantine.
constexpr int kWindowsKept = 3;

}  // namespace

OptionList keep_option() {
  return {{"keep-days", "N", "90", "Drop runs that are this much older than the newest."}};
}

Days read_keep(const Options& options) {
  return Days{options.integer("keep-days", 1, kMostKeptDays)};
}

OptionList artifact_options(std::uint64_t request_budget) {
  return concat(
      {{{.name = "artifacts",
         .value = "PATTERN",
         .fallback = "*junit*\n*test-result*\n*test-report*",
         .help = "Names of the artifacts that hold reports; a leading ! leaves some out.",
         .repeatable = true},
        {"history-branch", "NAME", "", "The branch that also keeps the history."},
        {"request-budget", "N", std::to_string(request_budget),
         "The most requests to spend on earlier runs; never over half of the quota that is left."}},
       keep_option()});
}

OptionList collect_options() {
  constexpr std::uint64_t kStepBudget = 400;
  return concat(
      {{{"variant", "NAME", "", "This matrix leg; by default the matrix, less shard keys."},
        {"matrix", "JSON", "", "The job's matrix, which tells the shard."}},
       artifact_options(kStepBudget)});
}

collect::Settings read_collect_settings(const Options& options) {
  collect::Settings settings{
      .history_branch = std::string{trim(options.text("history-branch"))},
      .request_budget = static_cast<std::uint64_t>(options.integer("request-budget", 1)),
      .window = read_keep(options),
      .keep = read_keep(options),
      .limits = read_limits(options)};
  for (const std::string& line : options.list("artifacts")) {
    for (const std::string_view pattern : split(line, ',')) {
      if (!trim(pattern).empty()) settings.artifact_patterns.emplace_back(trim(pattern));
    }
  }
  if (options.has("window-days")) {
    settings.window = Days{std::min(options.integer("window-days", 1), kMostKeptDays)};
    settings.keep = std::max(settings.keep, settings.window * kWindowsKept);
  }
  if (options.has("variant")) {
    const collect::Leg matrix = github::leg_of(options.text("matrix"));
    settings.leg =
        trim(options.text("variant")).empty() ? matrix : github::leg_of(options.text("variant"));
    if (settings.leg.shard.empty()) settings.leg.shard = matrix.shard;
  }
  return settings;
}

}  // namespace flaky::app
