#include "mining/issue_links.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "mining/fix_code.hpp"
#include "mining/precedent.hpp"
#include "mining/report_index.hpp"
#include "mining/tracker_reader.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace flaky::mining {
namespace {

constexpr std::string_view kFeedbackFile = ".github/flaky-reports.txt";

bool is_worth_linking(const Verdict& verdict) { return verdict.status != Status::healthy; }

/// The quarantine's pull request and tracking issues name every test, and report nothing new.
bool is_our_own(const Report& report) { return contains(report.body, "<!-- flaky-detector"); }

}  // namespace

IssueLinks::IssueLinks(IssueTracker& tracker, std::uint64_t max_requests, source::SourceTree& tree,
                       Findings& findings)
    : tracker_{tracker}, findings_{findings} {
  if (std::ranges::none_of(findings.judgement.verdicts, is_worth_linking)) return;
  try {
    link(max_requests, tree);
  } catch (const Error& error) {
    failed_ = true;
    findings.warnings.push_back({.message = fmt::format("No issues are linked. {}", error.what())});
  }
}

void IssueLinks::link(std::uint64_t max_requests, source::SourceTree& tree) {
  const std::string feedback = tree.read(std::string{kFeedbackFile}).value_or("");
  const MiningSettings settings{.feedback = read_feedback(feedback, kFeedbackFile)};
  TrackerReading reading = sample_tracker(tracker_, max_requests);
  if (!reading.gap.empty()) {
    log::info("Not every open issue was read; to link older ones, raise link-issues-requests.");
  }
  reports_ = std::move(reading.reports);
  std::erase_if(reports_, is_our_own);
  ranked_ = rank_reports(reports_, settings);
  add_particulars(ranked_, reports_);
  const ReportIndex index{ranked_, findings_.history};
  for (const Verdict& verdict : findings_.judgement.verdicts) {
    if (is_worth_linking(verdict))
      findings_.notes[verdict.test].reports = index.reports_of(verdict);
  }
}

std::string IssueLinks::earlier_fix(TestIndex test) {
  const auto& verdicts = findings_.judgement.verdicts;
  const auto verdict = std::ranges::find(verdicts, test, &Verdict::test);
  if (verdict == verdicts.end()) return {};
  std::string description = findings_.history.tests[test].id;
  for (const SignatureCount& seen : verdict->signatures) {
    description += "\n" + findings_.history.signatures[seen.signature];
  }
  const auto* precedent = find_precedent(ranked_, findings_.notes[test], description);
  if (precedent == nullptr) return {};
  const auto [diff, is_new] = diffs_.try_emplace(precedent->fixed_by);
  try {
    if (is_new) diff->second = code_of_fix(tracker_, precedent->fixed_by, FixContext::diff_only);
  } catch (const Error& error) {
    log::warn(fmt::format("Cannot read the fix in #{}. {}", precedent->fixed_by, error.what()));
  }
  if (diff->second.empty()) return {};
  return fmt::format("\"{}\" was fixed by pull request #{}.\n{}", precedent->report->title,
                     precedent->fixed_by, diff->second);
}

}  // namespace flaky::mining
