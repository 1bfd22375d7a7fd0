#include "app/collect_options.hpp"

#include <algorithm>

#include "app/common_options.hpp"
#include "app/option_keys.hpp"
#include "github/matrix.hpp"
#include "support/text.hpp"

namespace flaky::app {

namespace {

/// Enough to tell a recovered test from a healthy one, and to release one from quarantine.
constexpr int kWindowsKept = 3;

}  // namespace

OptionList keep_option() {
  return {{opt::kKeepDays, "N", "90", "Drop runs that are this much older than the newest."}};
}

Days read_keep(const Options& options) { return Days{options[opt::kKeepDays]}; }

OptionList artifact_options(std::uint64_t request_budget) {
  return concat(
      {{{.name = opt::kArtifacts,
         .value = "PATTERN",
         .fallback = "*junit*\n*test-result*\n*test-report*",
         .help = "Names of the artifacts that hold reports; a leading ! leaves some out.",
         .repeatable = true},
        {opt::kHistoryBranch, "NAME", "", "The branch that also keeps the history."},
        {opt::kRequestBudget, "N", std::to_string(request_budget),
         "The most requests to spend on earlier runs; never over half of the quota that is left."}},
       keep_option()});
}

OptionList collect_options() {
  constexpr std::uint64_t kStepBudget = 400;
  return concat(
      {{{opt::kVariant, "NAME", "", "This matrix leg; by default the matrix, less shard keys."},
        {opt::kMatrix, "JSON", "", "The job's matrix, which tells the shard."},
        {opt::kJobId, "ID", "",
         "The job's check run, which tells two calls of one workflow apart."},
        {opt::kJobWorkflow, "REF", "", "The job's own workflow, which shows that it was called."}},
       artifact_options(kStepBudget)});
}

collect::Settings read_collect_settings(const Options& options) {
  collect::Settings settings{
      .history_branch = std::string{trim(options[opt::kHistoryBranch])},
      .request_budget = static_cast<std::uint64_t>(options[opt::kRequestBudget]),
      .window = read_keep(options),
      .keep = read_keep(options),
      .limits = read_limits(options)};
  settings.artifact_patterns = options[opt::kArtifacts];
  if (options.has(opt::kWindowDays)) {
    settings.window = Days{std::min(options[opt::kWindowDays], opt::kKeepDays.max)};
    settings.keep = std::max(settings.keep, settings.window * kWindowsKept);
  }
  return settings;
}

collect::Leg read_leg(const Options& options) {
  const collect::Leg matrix = github::leg_of(options[opt::kMatrix]);
  collect::Leg leg =
      trim(options[opt::kVariant]).empty() ? matrix : github::leg_of(options[opt::kVariant]);
  if (leg.shard.empty()) leg.shard = matrix.shard;
  return leg;
}

}  // namespace flaky::app
