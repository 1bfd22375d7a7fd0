#include "app/quarantine/job.hpp"

#include <fmt/format.h>

#include <array>
#include <limits>

#include "app/quarantine/outcome.hpp"
#include "render/quarantine/pull_request.hpp"
#include "source/local_tree.hpp"
#include "support/base64.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {

constexpr std::string_view kQuarantineIsCurrent = "The quarantine needs no change.";

std::string applied_change(const json::value& change) {
  std::string line =
      fmt::format("  {:<8}{}\n", json_text(change, "change"), json_text(change, "id"));
  const std::string place = json_text(change, "file");
  if (const std::string marker = json_text(change, "marker");
      json_text(change, "change") == "add" && !marker.empty()) {
    line += fmt::format("          {} in {}\n", marker, place);
  }
  if (const std::string reason = json_text(change, "reason"); !reason.empty())
    line += fmt::format("          {}\n", reason);
  return clean_text(line);
}

}  // namespace

QuarantineResult preview_quarantine(const QuarantineJob& job, source::SourceTree& tree) {
  const quarantine::List base = quarantine::read_list(tree);
  const quarantine::Evidence evidence{job.findings, job.policy, base};
  const auto circumstances = circumstances_of(job);
  const auto plan = quarantine::make_plan(evidence, tree, base, circumstances);

  QuarantineResult result = result_of(plan, evidence);
  result.summary = kQuarantineIsCurrent;
  if (plan.edits.empty()) return result;
  result.done = QuarantineResult::Done::previewed;
  result.summary = fmt::format("Dry run: the pull request would change {}. Nothing was written.",
                               count_of(plan.edits.size(), "file"));
  result.body = render::pull_request_body(plan, {evidence},
                                          {.history_complete = circumstances.history_complete});
  return result;
}

QuarantineResult apply_quarantine(const QuarantineJob& job,
                                  const std::filesystem::path& repo_root) {
  source::LocalTree tree{repo_root};
  const quarantine::List base = quarantine::read_list(tree);
  const quarantine::Evidence evidence{job.findings, job.policy, base};
  auto circumstances = circumstances_of(job);
  circumstances.rules.max_additions = std::numeric_limits<std::size_t>::max();
  const auto plan = quarantine::make_plan(evidence, tree, base, circumstances);

  QuarantineResult result = result_of(plan, evidence);
  result.summary = kQuarantineIsCurrent;
  if (plan.edits.empty()) return result;
  tree.apply(plan.edits);
  result.done = QuarantineResult::Done::applied;
  result.summary = fmt::format("{}: changed {} in the working tree.", result.title,
                               count_of(plan.edits.size(), "file"));
  return result;
}

std::string quarantine_text(const QuarantineResult& result) {
  std::string out = result.summary + "\n";
  if (result.done == QuarantineResult::Done::applied) {
    for (const json::value& change : result.changes) out += applied_change(change);
  }
  if (result.done != QuarantineResult::Done::previewed || result.body.empty()) return out;
  out += fmt::format("\n{}\nPull request: {}\n\n", result.diff, result.title);
  // Indented, so that `git apply` takes the whole output and leaves a suggested fix alone.
  for (const auto line : split(trim(result.body), '\n')) {
    out += fmt::format("{}{}\n", line.empty() ? "" : "  ", line);
  }
  return out;
}

json::object quarantine_json(const QuarantineResult& result) {
  constexpr std::array names{"nothing", "previewed", "applied", "opened",
                             "updated", "unchanged", "closed"};
  json::object out{{"done", names.at(static_cast<std::size_t>(result.done))},
                   {"summary", result.summary}};
  out["changes"] = result.changes;
  out["warnings"] = json::value_from(result.warnings);
  out["notices"] = json::value_from(result.notices);
  if (!result.url.empty()) out["url"] = result.url;
  if (!result.body.empty()) out.insert({{"title", result.title}, {"body", result.body}});
  if (contains(clean_text(result.diff),
               "\uFFFD")) {  // JSON cannot hold a source's other encodings.
    out["diff_base64"] = base64_encode(result.diff);
  } else if (!result.diff.empty()) {
    out["diff"] = result.diff;
  }
  return out;
}

}  // namespace flaky::app
