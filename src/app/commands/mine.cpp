#include <fmt/format.h>

#include "app/commands.hpp"
#include "github/session.hpp"
#include "mining/issue_tracker.hpp"
#include "mining/mined.hpp"
#include "mining/ranker.hpp"
#include "mining/review.hpp"
#include "net/url.hpp"
#include "render/classifiers.hpp"
#include "settings/github_options.hpp"
#include "settings/judging_options.hpp"
#include "settings/model_options.hpp"
#include "settings/option_keys.hpp"
#include "settings/options.hpp"
#include "support/files.hpp"
#include "support/log.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {

constexpr std::size_t kReportsInText = 30;

OptionList review_options() {
  return {{opt::kCandidates, "N", "20", "How many reports --llm-model classifies."},
          {opt::kTextContext, "WHAT", "comments", "How much of each report the model is shown.",
           opt::kTextContext.words()},
          {opt::kCodeContext, "WHAT", "methods",
           "How much of the fixing pull request's code the model is shown.",
           opt::kCodeContext.words()}};
}

std::uint64_t read_max_requests(const Options& options) {
  return static_cast<std::uint64_t>(options[opt::kMaxRequests]);
}

mining::ReviewSettings read_review_settings(const Options& options) {
  mining::ReviewSettings settings{.candidates = static_cast<std::size_t>(options[opt::kCandidates]),
                                  .with_comments = options[opt::kTextContext],
                                  .max_requests = read_max_requests(options)};
  settings.fix = options[opt::kCodeContext];
  return settings;
}

/// A mistyped file name must not be taken for a repository and sent to GitHub.
bool names_export(const std::string& operand) {
  if (is_there(operand) && !is_folder(operand)) return true;
  return operand.ends_with(".jsonl") || operand.ends_with(".ndjson") || operand.starts_with('.') ||
         operand.starts_with('/') || !contains(operand, "/");
}

mining::TrackerReading read_repository(mining::IssueTracker& tracker,
                                       const github::Session& session, const Options& options,
                                       const Context& context) {
  const auto file =
      cache_path(options, context, "reports",
                 lowercase(fmt::format("{}-{}.jsonl", net::parse_url(session.server_url).host,
                                       session.client->repository())));
  mining::TrackerReading reading = mining::read_tracker(tracker, file, read_max_requests(options));
  if (!reading.gap.empty()) {
    log::warn(fmt::format("The tracker was read only in part{}: {}",
                          file.empty() ? "" : ", and the next run goes on from here", reading.gap));
  }
  return reading;
}

mining::MiningSettings read_mining_settings(const Options& options, const Context& context) {
  const std::string file = options[opt::kFeedback];
  return {.feedback = mining::read_feedback(file.empty() ? "" : read_file(file), file),
          .labels = options[opt::kLabel],
          .threshold = options[opt::kThreshold],
          .embed = make_embedder(options, context)};
}

ExitCode run_mine(const Options& options, const Context& context) {
  const bool as_json = options[opt::kFormat] == Format::json;
  std::size_t top = as_json ? kAnyNumber : kReportsInText;
  if (options.given(opt::kTop)) top = static_cast<std::size_t>(options[opt::kTop]);
  const auto settings = read_mining_settings(options, context);
  const auto model = open_model(options, context);

  const std::string& operand = options.operands.front();
  github::Session session;
  std::optional<github::IssueTracker> tracker;
  mining::TrackerReading reading;
  if (names_export(operand)) {
    reading.reports = mining::read_export(read_file(operand), operand);
  } else {
    session = open_github(options, context,
                          {.repository = operand, .needs_token = false, .dry_run = true});
    reading = read_repository(tracker.emplace(*session.client), session, options, context);
  }

  auto ranked = mining::rank_reports(reading.reports, settings);
  mining::add_particulars(ranked, reading.reports);
  if (model) {
    mining::review_candidates(ranked, *model, tracker ? &*tracker : nullptr,
                              read_review_settings(options));
    model->finish();
    if (model->only_showing()) return ExitCode::ok;
  }
  const std::vector<MinedReport> results = mining::results_of(ranked);
  context.out << (as_json ? render::mined_json(results, top, reading.gap.empty())
                          : render::mined_text(results, top));
  return ExitCode::ok;
}

}  // namespace

Command mine_command() {
  const OptionList own{
      {opt::kFeedback, "FILE", "",
       R"(Lines of "confirmed NUMBER" and "rejected NUMBER" to learn from.)"},
      {.name = opt::kLabel,
       .value = "NAME",
       .help = "A label that confirms a report; else any that speaks of flakiness.",
       .repeatable = true},
      {opt::kTop, "N", "", "List only the likeliest N; else 30 as text, and all as JSON."},
      {opt::kMaxRequests, "N", "500", "Most requests to GitHub in one run."}};
  return {.name = "mine",
          .operands = "OWNER/REPO|EXPORT",
          .summary = "find issues and pull requests that report flakiness",
          .min_operands = 1,
          .max_operands = 1,
          .options = concat({own, format_option(), ranking_options(), review_options(),
                             github_options(), model_command_options()}),
          .run = run_mine};
}

}  // namespace flaky::app
