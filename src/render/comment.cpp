#include "render/comment.hpp"

#include <algorithm>

#include "render/markdown.hpp"
#include "render/sections.hpp"
#include "support/text.hpp"

namespace flaky::render {
namespace {

/// Enough for the costliest dozen or so; the summary has the rest.
constexpr std::size_t kCommentTableBytes = 10'000;

/// A flaky test that nobody has quarantined, and that this very run flipped back to passing.
bool is_news(const Verdict& verdict, const Findings& findings) {
  const auto notes = findings.notes.find(verdict.test);
  return verdict.status == Status::flaky &&
         verdict.last_sighting.value_or(0) + 2 >= findings.history.runs.size() &&
         (notes == findings.notes.end() || notes->second.quarantine.empty());
}

}  // namespace

bool worth_a_comment(const Triage& triage, const Findings& findings) {
  return !triage.failures.empty() || triage.gate_fails() || !triage.fix_checks.empty() ||
         !findings.risky_tests.empty() || (triage.tests_run > 0 && !triage.doubts.empty()) ||
         std::ranges::any_of(findings.judgement.verdicts,
                             [&](const Verdict& one) { return is_news(one, findings); });
}

std::vector<std::string> history_caveats(const History& history, HistoryRead read,
                                         std::int64_t pull_request,
                                         const std::string& default_branch) {
  if (read == HistoryRead::not_at_all)
    return {"The history could not be read; the job summary says why."};
  if (read == HistoryRead::partly) return {"The history is partial, so some flakes may look new."};
  const auto is_another_change = [&](const Run& run) {
    return run.info.pull_request != pull_request;
  };
  if (std::ranges::any_of(history.runs, is_another_change)) return {};
  return {"There is no history yet. Flakes show once this step has seen a few runs of " +
          default_branch + "."};
}

std::string comment(const Triage& triage, const Findings& findings, std::string_view commit,
                    std::size_t max_bytes) {
  std::string tail = sections::risky_tests(findings.risky_tests, max_bytes / 16) +
                     sections::notices(findings.notices, max_bytes / 16);
  if (const auto flaky = sections::with_status(findings, Status::flaky); !flaky.empty()) {
    tail += markdown::details(count_of(flaky.size(), "flaky test") + " in this repository",
                              sections::flaky_table(findings, flaky,
                                                    std::min(kCommentTableBytes, max_bytes / 4))) +
            "\n";
  }
  std::vector<std::string> footer{
      "flaky-detector", commit.empty() ? "" : "commit " + markdown::code(commit.substr(0, 7)),
      sections::links(findings.links)};
  std::erase(footer, "");
  tail += "<sub>" + join(footer, " · ") + "</sub>\n";
  return sections::current_run(triage, max_bytes - std::min(max_bytes, tail.size())) + tail;
}

}  // namespace flaky::render
