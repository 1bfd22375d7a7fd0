#include "render/digest.hpp"
#include "action/step.hpp"
#include "collect/uploads.hpp"
#include "pipeline/pipeline.hpp"
#include "pipeline/repositories.hpp"
#include "publish/digest_posts.hpp"
#include "settings/option_keys.hpp"
#include "support/clock.hpp"
#include "support/limits.hpp"
#include "support/log.hpp"
#include "support/or_warn.hpp"
#include "support/text.hpp"

namespace flaky::action {
namespace {

constexpr std::string_view kLogArtifact = "flaky-detector-digests";

void post(const Step& step, const publish::DigestSource& source, std::vector<Warning>& warnings) {
  const auto webhooks = publish::parse_webhooks(step.inputs[opt::kWebhook],
                                                step.inputs[opt::kWebhookFormat], warnings);
  if (webhooks.empty()) return;
  if (step.client().dry_run()) return log::info("A dry run posts no digest.");
  auto store = step.run_store();
  auto told = publish::DigestLog::parse(
      collect::download_trusted_file(store, kLogArtifact, kMegabyte).value_or(""),
      "The record of posted digests");
  const std::string& run = step.event.run_id;
  const std::uint32_t attempt = step.event.run_attempt;
  // "Re-run all jobs" hides the earlier attempts' artifacts, including the record of their posts.
  if (attempt > 1 && (told.run != run || told.attempt + 1 != attempt)) {
    return log::info(
        "An earlier attempt may have posted the digest, so this one does not. Start the workflow "
        "anew to post what is new.");
  }
  const std::size_t posted = publish::post_digests(webhooks, source, told, *step.session.transport,
                                                   system_clock(), warnings);
  if (posted > 0) log::info("Posted the digest, in " + count_of(posted, "message") + ".");
  told.run = run;
  told.attempt = attempt;
  or_warn(warnings, "The next digest may repeat this one.", [&] {
    collect::upload_file(store, kLogArtifact, "digests.json", told.text(),
                         collect::kLongestIdleTime);
  });
}

}  // namespace

std::string publish_digest(const Step& step, pipeline::Result& result) {
  Findings& findings = result.findings;
  std::string markdown;
  const bool is_due = step.is_weekly() && !step.is_another_legs_turn && result.history_read;
  if (is_due && result.history_partial && step.inputs.given(opt::kWebhook))
    findings.warnings.push_back(
        {.message = "No digest was posted, since part of the history is unread and it could be "
                    "wrong. The notices say why. Start the workflow anew to read the rest."});
  if (is_due && !result.history_partial) {
    const Timestamp start = step.context.now - Days{step.inputs[opt::kDigestDays]};
    const publish::DigestSource source =
        pipeline::digest_source(findings, step.policy, Days{step.inputs[opt::kOldAfterDays]}, start,
                                step.event.run_url(step.event.run_id, step.event.run_attempt));
    Digest digest = source.digest(start, "");
    // The previous weekly job proposed its releases near the start of the period, so allow a day.
    digest.choose_releases([&](const DigestItem& item) { return item.released > start - Days{1}; });
    step.files.publish("digest", "digest.json",
                       publish::payload_of(digest, publish::WebhookFormat::json));
    if (!digest.items.empty()) markdown = render::markdown_digest(digest);
    or_warn(findings.warnings, "The digest was not posted.",
            [&] { post(step, source, findings.warnings); });
  } else {
    step.files.set_output("digest", "");
  }
  step.files.set_output("digest-changed", markdown.empty() ? "false" : "true");
  return markdown;
}

}  // namespace flaky::action
