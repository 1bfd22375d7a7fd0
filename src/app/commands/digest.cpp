#include <algorithm>
#include <tuple>

#include "app/commands.hpp"
#include "app/files.hpp"
#include "net/http.hpp"
#include "net/url.hpp"
#include "pipeline/known_tests.hpp"
#include "pipeline/local_history.hpp"
#include "pipeline/repositories.hpp"
#include "publish/digest_posts.hpp"
#include "render/digest.hpp"
#include "reports/inputs.hpp"
#include "settings/judging_options.hpp"
#include "settings/option_keys.hpp"
#include "settings/options.hpp"
#include "settings/publishing_options.hpp"
#include "support/clock.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/filesystem.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {

std::vector<std::string> webhook_lines(const Options& options, const Context& context) {
  if (options.given(opt::kWebhook)) return options[opt::kWebhook];
  Options from_variable{digest_options(), Options::Origin::command_line};
  from_variable.set(opt::kWebhook.name, context.environment.get("FLAKY_DETECTOR_WEBHOOK"));
  return from_variable[opt::kWebhook];
}

std::string text_of(const Digest& digest, Format format, const Context& context) {
  switch (format) {
    case Format::markdown: return render::markdown_digest(digest);
    case Format::json: return publish::payload_of(digest, publish::WebhookFormat::json);
    case Format::slack: return publish::payload_of(digest, publish::WebhookFormat::slack) + "\n";
    case Format::teams: return publish::payload_of(digest, publish::WebhookFormat::teams) + "\n";
    default: return render::console_digest(digest, {context.colour});
  }
}

void post(const publish::DigestSource& source, const std::string& owner, const Options& options,
          const Context& context) {
  std::vector<Warning> warnings;
  auto webhooks = publish::parse_webhooks(webhook_lines(options, context),
                                          options[opt::kWebhookFormat], warnings);
  for (publish::Webhook& webhook : webhooks) {
    if (webhook.owner.empty()) webhook.owner = owner;
  }
  if (!webhooks.empty()) {
    const fs::path file = options[opt::kState];
    auto told = publish::DigestLog::parse(fs::exists(file) ? read_file(file) : "", file.string());
    // Check that the log is writable first, since a post that is not recorded would be sent again.
    if (file.has_parent_path()) fs::create_directories(file.parent_path());
    write_file(file, told.text());
    const auto transport = net::make_transport(context.environment, options[opt::kCaFile]);
    const std::size_t posted =
        publish::post_digests(webhooks, source, told, *transport, system_clock(), warnings);
    write_file(file, told.text());
    if (posted > 0 || warnings.empty())
      log::info(posted > 0 ? "Posted " + count_of(posted, "message") + "."
                           : "Nothing is new since the last digest, so none was posted.");
  }
  pipeline::log_warnings(warnings);
}

ExitCode run_digest(const Options& options, const Context& context) {
  const std::vector<std::string> owners = options[opt::kOwner];
  if (owners.size() > 1)
    throw UsageError{"Give one --owner. For several, put each before its own --webhook."};
  if (std::ranges::any_of(options.operands,
                          [](const std::string& input) { return contains(input, "://"); }))
    throw UsageError{
        "An input is an address. Quote an owner and its webhook together: --webhook '@octo/cart "
        "URL'."};
  const std::string link = options[opt::kLink];
  if (!link.empty()) std::ignore = net::parse_url(link);
  const pipeline::Project project{.policy = read_policy(options),
                                  .tests_root = options[opt::kTestsRoot],
                                  .notes_for_all = !owners.empty()};
  auto readings =
      read_repositories(options.operands, options, reports::RepositoryDetection::by_links_too);
  const Timestamp end = pipeline::end_of(readings);
  if (end == Timestamp{})
    throw Error{
        "A digest needs runs with times. A run.json with \"started_at\" gives a run its time."};
  const Timestamp start = read_since(options, end).value_or(end - Days{options[opt::kDigestDays]});
  std::vector<Findings> all = pipeline::assess_repositories(
      std::move(readings), project, options[opt::kRepoRoot], context.environment);
  pipeline::warn_of_idle_owners(all, owners);
  pipeline::log_warnings(all.front().warnings);
  const publish::DigestSource source =
      pipeline::digest_source(all, project.policy, Days{options[opt::kOldAfterDays]}, start, link);
  const std::string owner = owners.empty() ? "" : owners.front();
  context.out << text_of(source.digest(start, owner), options[opt::kFormat], context) << std::flush;
  post(source, owner, options, context);
  return ExitCode::ok;
}

}  // namespace

Command digest_command() {
  return {.name = "digest",
          .operands = "INPUT...",
          .summary = "say what has changed: newly flaky, worse, fixed and overdue tests",
          .min_operands = 1,
          .yields_to_a_path = true,
          .options = concat(
              {{{opt::kSince, "WHEN", "", "Cover the time since a date, or the last 30d or 4w."},
                owner_option()},
               digest_options(),
               {{opt::kState, "FILE", "flaky-detector-results/digests.json",
                 "Where to note what was posted, so that nothing is posted twice."},
                {opt::kLink, "URL", "", "An address for the message to link to."},
                old_after_option()},
               format_option({"text", "json", "markdown", "slack", "teams"}),
               policy_options(),
               repository_options(),
               network_options(),
               limit_options()}),
          .run = run_digest};
}

}  // namespace flaky::app
