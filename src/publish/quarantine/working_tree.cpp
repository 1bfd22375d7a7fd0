#include "publish/quarantine/working_tree.hpp"

#include <fmt/format.h>

#include <limits>

#include "quarantine/report.hpp"
#include "render/quarantine/pull_request.hpp"
#include "source/local_tree.hpp"
#include "support/text.hpp"

namespace flaky::publish {

QuarantineResult preview_quarantine(const QuarantineJob& job, source::SourceTree& tree) {
  const quarantine::List base = quarantine::read_list(tree);
  const quarantine::Evidence evidence{job.findings, job.policy, base};
  const auto inputs = plan_inputs_of(job);
  const auto plan = quarantine::make_plan(evidence, tree, base, inputs);

  const quarantine::Report report = quarantine::report_of(plan, evidence);
  QuarantineResult result = result_of(report, plan.edits);
  result.summary = kQuarantineIsCurrent;
  if (plan.edits.empty()) return result;
  result.done = QuarantineResult::Done::previewed;
  result.summary = fmt::format("Dry run: the pull request would change {}. Nothing was written.",
                               count_of(plan.edits.size(), "file"));
  result.body = render::pull_request_body(report, {.history_complete = inputs.history_complete});
  return result;
}

QuarantineResult apply_quarantine(const QuarantineJob& job,
                                  const std::filesystem::path& repo_root) {
  source::LocalTree tree{repo_root};
  const quarantine::List base = quarantine::read_list(tree);
  const quarantine::Evidence evidence{job.findings, job.policy, base};
  auto inputs = plan_inputs_of(job);
  inputs.rules.max_additions = std::numeric_limits<std::size_t>::max();
  const auto plan = quarantine::make_plan(evidence, tree, base, inputs);

  const quarantine::Report report = quarantine::report_of(plan, evidence);
  QuarantineResult result = result_of(report, plan.edits);
  result.summary = kQuarantineIsCurrent;
  if (plan.edits.empty()) return result;
  tree.apply(plan.edits);
  result.done = QuarantineResult::Done::applied;
  result.summary = fmt::format("{}: changed {} in the working tree.", result.title,
                               count_of(plan.edits.size(), "file"));
  return result;
}

}  // namespace flaky::publish
