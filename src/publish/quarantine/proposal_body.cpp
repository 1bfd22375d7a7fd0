#include "publish/quarantine/proposal_body.hpp"

#include <algorithm>
#include <vector>

#include "publish/quarantine/mentions.hpp"
#include "render/quarantine/pull_request.hpp"
#include "support/text.hpp"

namespace flaky::publish {

void record_proposal(const QuarantineJob& job, const NextProposal& next,
                     const quarantine::Report& report, quarantine::HiddenState& hidden) {
  constexpr std::size_t kMostRemembered = 1000;
  std::erase_if(hidden.taken_out, [&](const auto& each) {
    return job.now - each.second >= quarantine::kRejectionLasts;
  });
  while (hidden.taken_out.size() > kMostRemembered)
    hidden.taken_out.erase(hidden.taken_out.begin());
  hidden.proposed.clear();
  std::vector<const quarantine::Item*> unannounced;
  for (std::size_t at = 0; at < next.plan.items.size(); ++at) {
    const quarantine::Item& item = next.plan.items[at];
    if (item.move == quarantine::Move::stay) continue;
    hidden.proposed[standing_of(next.plan.written, item.listed_id())] =
        standing_of(next.plan.list, item.entry.id);
    // A tracking issue has told the owners already.
    if (!report.tests[at].issue) unannounced.push_back(&item);
  }
  // A mention stays once made: people are notified again if it goes and comes back.
  mention_owners(unannounced, hidden.mentioned);
  std::erase_if(hidden.mentioned, [&](const std::string& owner) {
    return std::ranges::any_of(job.settings.reviewers, [&](const std::string& reviewer) {
      return "@" + lowercase(reviewer) == lowercase(owner);
    });
  });
}

std::string proposal_body(const QuarantineSettings& settings, const RollingState& state,
                          const NextProposal& next, const quarantine::Report& report,
                          const std::string& full_report_url) {
  quarantine::HiddenState fullest = state.hidden;
  fullest.labels.insert(settings.labels.begin(), settings.labels.end());
  fullest.reviewers.insert(settings.reviewers.begin(), settings.reviewers.end());
  const std::size_t taken =
      std::min(quarantine::with_hidden_state("", fullest).size(), render::markdown::kBodyBytes);
  return render::pull_request_body(report,
                                   {.history_complete = next.history_complete,
                                    .mentions = handles_among(state.hidden.mentioned),
                                    .kept_files = next.files.kept,
                                    .conflicts = next.base_conflicts,
                                    .left_behind = next.left_behind,
                                    .left_in_commit = state.branch ? state.branch->head.sha : "",
                                    .full_report_url = full_report_url,
                                    .max_bytes = render::markdown::kBodyBytes - taken});
}

}  // namespace flaky::publish
