#include "settings/publishing_options.hpp"

#include <fmt/format.h>

#include "settings/option_keys.hpp"
#include "source/codeowners.hpp"

namespace flaky {

std::vector<std::string> read_reviewers(const Options& options) {
  auto reviewers = options[opt::kReviewers];
  for (std::string& reviewer : reviewers) {
    if (reviewer.starts_with('@')) reviewer.erase(0, 1);
    if (!source::is_handle("@" + reviewer)) {
      throw UsageError{
          fmt::format("{} takes users and ORG/TEAM names, separated by commas, not '{}'.",
                      options.spelling(opt::kReviewers), reviewer)};
    }
  }
  return reviewers;
}

Option old_after_option() {
  return {opt::kOldAfterDays, "N", std::to_string(quarantine::Rules{}.old_after.count()),
          "Days until a quarantine is pointed out as old."};
}

OptionList quarantine_options() {
  const quarantine::Rules rules;
  return {
      {.name = opt::kExclude,
       .value = "PATTERN",
       .help = "Never quarantine a test whose id or file matches; * and ? are wildcards.",
       .repeatable = true},
      {opt::kRetries, "N", std::to_string(rules.retries),
       "How many retries a quarantined test gets. With 0, it is listed but its code is not "
       "edited."},
      {opt::kMaxTests, "N", std::to_string(rules.max_additions),
       "The most tests that one pull request adds, costliest first."},
      {opt::kTrialAfterDays, "N", std::to_string(rules.trial_after.count()),
       "Days until a quarantined test is tried without its retries."},
      old_after_option(),
      {.name = opt::kLabels,
       .value = "NAMES",
       .help = "Labels for the pull request.",
       .repeatable = true},
      {.name = opt::kReviewers,
       .value = "NAMES",
       .help = "Users and ORG/TEAM names to ask for a review, once.",
       .repeatable = true},
      {opt::kIssues, "", "false", "Keep a tracking issue for each quarantined test or group."},
  };
}

QuarantineSettings read_quarantine_settings(const Options& options) {
  return {.rules = {.exclude = options[opt::kExclude],
                    .retries = options[opt::kRetries],
                    .max_additions = static_cast<std::size_t>(options[opt::kMaxTests]),
                    .trial_after = Days{options[opt::kTrialAfterDays]},
                    .old_after = Days{options[opt::kOldAfterDays]}},
          .tests_root = options[opt::kTestsRoot],
          .labels = options[opt::kLabels],
          .reviewers = read_reviewers(options),
          .issues = options[opt::kIssues]};
}

OptionList digest_options() {
  return {{.name = opt::kWebhook,
           .value = "[OWNER] URL",
           .help = "Post what has changed to this Slack, Teams or other webhook. With an owner "
                   "before it, only that owner's tests; with @*, a message for each owner.",
           .repeatable = true},
          {opt::kWebhookFormat, "FORMAT", "auto", "What to post. With auto, the address tells.",
           opt::kWebhookFormat.words()},
          {opt::kDigestDays, "N", "7",
           "The days that a digest covers. A webhook gets everything since its last post."}};
}

}  // namespace flaky
