#include "app/quarantine/settings.hpp"

#include <fmt/format.h>

#include "source/codeowners.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {

std::vector<std::string> comma_separated(const Options& options, std::string_view name) {
  std::vector<std::string> values;
  for (const std::string& line : options.list(name)) {
    for (const auto piece : split(line, ',')) {
      if (!trim(piece).empty()) values.emplace_back(trim(piece));
    }
  }
  return values;
}

std::vector<std::string> read_reviewers(const Options& options) {
  auto reviewers = comma_separated(options, "reviewers");
  for (std::string& reviewer : reviewers) {
    if (reviewer.starts_with('@')) reviewer.erase(0, 1);
    if (!source::is_handle("@" + reviewer)) {
      throw UsageError{
          fmt::format("{} takes users and ORG/TEAM names, separated by commas, not '{}'.",
                      options.spelling("reviewers"), reviewer)};
    }
  }
  return reviewers;
}

}  // namespace

OptionList quarantine_options() {
  const quarantine::Rules rules;
  return {
      {.name = "exclude",
       .value = "PATTERN",
       .help = "Never quarantine a test whose id or file matches; * and ? are wildcards.",
       .repeatable = true},
      {"retries", "N", std::to_string(rules.retries),
       "Retries that a marker allows; with 0, tests are only listed."},
      {"max-tests", "N", std::to_string(rules.max_additions),
       "The most tests that one pull request adds, costliest first."},
      {"trial-after-days", "N", std::to_string(rules.trial_after.count()),
       "Days until a test is tried without its marker."},
      {"old-after-days", "N", std::to_string(rules.old_after.count()),
       "Days until a quarantine is pointed out as old."},
      {.name = "labels",
       .value = "NAMES",
       .help = "Labels for the pull request.",
       .repeatable = true},
      {.name = "reviewers",
       .value = "NAMES",
       .help = "Users and ORG/TEAM names to ask for a review, once.",
       .repeatable = true},
      {"issues", "", "false", "Keep a tracking issue for each quarantined test or group."},
  };
}

QuarantineSettings read_quarantine_settings(const Options& options) {
  constexpr int kTenYears = 3650;
  return {.rules = {.exclude = options.list("exclude"),
                    .retries = options.integer("retries", 0, 100),
                    .max_additions = static_cast<std::size_t>(options.integer("max-tests", 0, 500)),
                    .trial_after = Days{options.integer("trial-after-days", 0, kTenYears)},
                    .old_after = Days{options.integer("old-after-days", 1, kTenYears)}},
          .tests_root = options.has("tests-root") ? options.text("tests-root") : "tests",
          .labels = comma_separated(options, "labels"),
          .reviewers = read_reviewers(options),
          .issues = options.flag("issues")};
}

}  // namespace flaky::app
