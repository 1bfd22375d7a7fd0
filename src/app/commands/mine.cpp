#include "app/commands/mine.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <ostream>

#include "app/common_options.hpp"
#include "app/github_session.hpp"
#include "app/mining/cache.hpp"
#include "app/mining/ranking_options.hpp"
#include "app/mining/review.hpp"
#include "app/mining/tracker.hpp"
#include "mining/report_json.hpp"
#include "net/url.hpp"
#include "render/mined_reports.hpp"
#include "support/files.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace flaky::app::mining {
namespace {

constexpr std::size_t kReportsInText = 30;

/// A mistyped file name must not be taken for a repository and sent to GitHub.
bool names_export(const std::string& operand) {
  std::error_code absent;
  const auto status = std::filesystem::status(operand, absent);
  if (std::filesystem::exists(status) && !std::filesystem::is_directory(status)) return true;
  return operand.ends_with(".jsonl") || operand.ends_with(".ndjson") || operand.starts_with('.') ||
         operand.starts_with('/') || !contains(operand, "/");
}

Tracker read_repository(const GitHubSession& session, const Options& options,
                        const Context& context) {
  const auto file =
      cache_path(options, context, "reports",
                 lowercase(fmt::format("{}-{}.jsonl", net::parse_url(session.server_url).host,
                                       session.client->repository())));
  Tracker tracker = read_tracker(*session.client, file,
                                 static_cast<std::uint64_t>(options.integer("max-requests", 1)));
  if (!tracker.gap.empty()) {
    log::warn(fmt::format("The tracker was read only in part{}: {}",
                          file.empty() ? "" : ", and the next run goes on from here", tracker.gap));
  }
  return tracker;
}

flaky::mining::MiningSettings read_mining_settings(const Options& options, const Context& context) {
  const std::string file = options.text("feedback");
  return {.feedback = flaky::mining::read_feedback(file.empty() ? "" : read_file(file), file),
          .labels = options.list("label"),
          .threshold = read_threshold(options),
          .embed = make_embedder(options, context)};
}

ExitCode run_mine(const Options& options, const Context& context) {
  const bool as_json = options.text("format") == "json";
  std::size_t top = as_json ? kAnyNumber : kReportsInText;
  if (options.given("top")) top = static_cast<std::size_t>(options.integer("top", 1));
  const auto settings = read_mining_settings(options, context);
  const auto model = ModelSession::open(options, context);

  const std::string& operand = options.operands.front();
  GitHubSession session;
  Tracker tracker;
  if (names_export(operand)) {
    tracker.reports = flaky::mining::read_export(read_file(operand), operand);
  } else {
    session = open_github(options, context,
                          {.repository = operand, .needs_token = false, .dry_run = true});
    tracker = read_repository(session, options, context);
  }

  auto ranked = flaky::mining::rank_reports(tracker.reports, settings);
  flaky::mining::add_particulars(ranked, tracker.reports);
  if (model) {
    review_candidates(ranked, *model, session.client.get(), options);
    model->finish();
    if (model->only_showing()) return ExitCode::ok;
  }
  context.out << (as_json ? render::mined_json(ranked, top, tracker.gap.empty())
                          : render::mined_text(ranked, top));
  return ExitCode::ok;
}

}  // namespace
}  // namespace flaky::app::mining

namespace flaky::app {

Command mine_command() {
  const OptionList own{
      {"feedback", "FILE", "",
       R"(Lines of "confirmed NUMBER" and "rejected NUMBER" to learn from.)"},
      {.name = "label",
       .value = "NAME",
       .help = "A label that confirms a report; else any that speaks of flakiness.",
       .repeatable = true},
      {"top", "N", "", "List only the likeliest N; else 30 as text, and all as JSON."},
      {"max-requests", "N", "500", "Most requests to GitHub in one run."}};
  return {.name = "mine",
          .operands = "OWNER/REPO|EXPORT",
          .summary = "find issues and pull requests that report flakiness",
          .min_operands = 1,
          .max_operands = 1,
          .options = concat({own, format_option(), mining::ranking_options(),
                             mining::review_options(), github_options(), model_command_options()}),
          .run = mining::run_mine};
}

}  // namespace flaky::app
