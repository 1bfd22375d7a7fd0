#include "render/quarantine/story.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "net/url.hpp"
#include "quarantine/source_facts.hpp"
#include "render/markdown.hpp"
#include "render/phrases.hpp"
#include "render/quarantine/wording.hpp"
#include "source/codeowners.hpp"
#include "support/text.hpp"

namespace flaky::render {
namespace story {
namespace {

using quarantine::Evidence;
using quarantine::Item;

constexpr std::size_t kLongestDiff = 4000;
constexpr std::size_t kLongestProse = 600;
constexpr std::size_t kMostOfAKind = 3;

std::string fact(std::string_view name, std::string_view value) {
  return value.empty() ? "" : fmt::format("- **{}:** {}\n", name, value);
}

std::string prose(std::string_view plain) { return markdown::text(truncate(plain, kLongestProse)); }

/// The flip window or, where that shows nothing, the latest runs, with `R` for a pass on a retry.
std::string pattern(const Evidence& evidence, const Item& item, std::size_t most_runs) {
  const Verdict* verdict = evidence.verdict_of(item.test);
  std::string letters;
  if (verdict != nullptr && verdict->violation) {
    letters = verdict->window.pattern;
  } else {
    for (const Execution& each : evidence.executions_of(item.test)) {
      if (each.outcome == Outcome::skipped ||
          !item.entry.covers_variant(evidence.history().runs[each.run].info.variant))
        continue;
      letters += each.outcome == Outcome::failed ? 'F' : each.incident != nullptr ? 'R' : 'P';
    }
    // A long quiet stretch must not push the last flake out of sight.
    letters.resize(std::min(letters.size(), letters.find_last_not_of('P') + 1 + most_runs / 4));
  }
  const std::string shown = spaced_pattern(letters, most_runs);
  return markdown::code(shown) + (contains(shown, "R") ? " (R: passed on a retry)" : "");
}

std::string verdict_facts(const Storyteller& teller, const Verdict& verdict) {
  std::vector<std::string> reasons;
  reasons.reserve(verdict.reasons.size());
  for (const Reason& reason : verdict.reasons) reasons.push_back(describe(reason));
  std::vector<std::string> errors;
  for (const SignatureCount& known : verdict.signatures) {
    if (errors.size() == kMostOfAKind) break;
    errors.push_back(
        markdown::code(error_label(teller.evidence.history().signatures[known.signature])));
  }
  return fact("Fails", prose(describe(verdict.rate) + " " + describe_variants(verdict))) +
         fact("Evidence", prose(join(reasons, "; "))) +
         fact("Cost", prose(describe(verdict.cost))) + fact("Error", join(errors, ", ")) +
         fact("Failing runs", teller.runs(verdict.flaked_in, 5));
}

std::string cause_facts(const TestNotes& notes) {
  if (!notes.diagnosis || notes.diagnosis->cause == "unknown") return {};
  const Diagnosis& diagnosis = *notes.diagnosis;
  std::string cause = markdown::code(diagnosis.cause);
  // The error is shown already.
  const auto found = std::ranges::find_if(
      diagnosis.evidence, [](const CauseEvidence& each) { return each.kind != "message"; });
  if (found != diagnosis.evidence.end()) {
    const CauseEvidence& best = *found;
    cause += " — " + prose(best.text);
    if (!best.file.empty())
      cause += " (" + markdown::code(fmt::format("{}:{}", best.file, best.line)) + ")";
  }
  return fact("Likely cause", cause) + fact("Usual fix", prose(diagnosis.advice));
}

std::string report_links(const TestNotes& notes) {
  std::vector<std::string> links;
  for (const LinkedReport& report : notes.reports) {
    if (links.size() == kMostOfAKind) break;
    links.push_back(markdown::link(fmt::format("#{} {}", report.number, prose(report.link.title)),
                                   report.link.url));
  }
  return join(links, ", ");
}

std::string suggested_fix(const TestNotes& notes) {
  if (!notes.diagnosis || notes.diagnosis->suggested_diff.empty()) return {};
  const std::string& diff = notes.diagnosis->suggested_diff;
  // Half a diff would be worse than none.
  if (diff.size() > kLongestDiff)
    return fact("Suggested fix", "too long to show here; `flaky-detector diagnose` prints it");
  return "\n" + markdown::details("A model's suggested fix; not committed",
                                  markdown::code_block(diff, "diff"));
}

std::string marker_cell(const Item& item) {
  if (const auto marker = quarantine::marker_of(item.entry)) return markdown::code(marker->text);
  if (item.entry.state == quarantine::State::trial) return "off, for a trial";
  return item.reason.empty() ? "none of ours" : "not marked: " + prose(item.reason);
}

std::string retry_cell(const Evidence& evidence, const Item& item) {
  const auto outlook = quarantine::retry_outlook(evidence, item.test);
  const bool has_cause = !outlook.cause.empty() && outlook.cause != "unknown";
  return std::string{name_of(outlook.answer)} +
         (has_cause ? "; cause: " + markdown::code(outlook.cause) : "");
}

std::string cause_of(const Evidence& evidence, const Item& item) {
  return evidence.notes_of(item.test).diagnosis.value_or(Diagnosis{}).cause;
}

std::string issue_reference(const Storyteller& teller, const Item& item) {
  const auto found = teller.issues.find(item.entry.id);
  return found == teller.issues.end() ? "" : fmt::format("#{}", found->second);
}

std::string byline(const Storyteller& teller, const Item& item) {
  std::vector<std::string> parts{teller.place(item)};
  if (!item.entry.owner.empty()) parts.push_back("owned by " + markdown::code(item.entry.owner));
  if (const auto issue = issue_reference(teller, item); !issue.empty())
    parts.push_back("tracked in " + issue);
  if (item.entry.relapses > 0) parts.emplace_back("**back after a release**");
  return join(parts, " · ");
}

}  // namespace
}  // namespace story

std::string Storyteller::place(const quarantine::Item& item) const {
  if (item.file.empty()) return "source not found";
  return markdown::link(
      markdown::code(fmt::format("{}:{}", item.file, item.line)),
      fmt::format("{}/{}#L{}", files_url, net::url_encode_path(item.file), item.line));
}

std::string Storyteller::runs(const std::vector<RunIndex>& indices, std::size_t most) const {
  constexpr std::size_t kLongestLabel = 80;
  std::vector<std::string> links;
  for (auto index = indices.rbegin(); index != indices.rend() && links.size() < most; ++index) {
    const RunInfo& run = evidence.history().runs[*index].info;
    links.push_back(
        markdown::link(markdown::text(truncate(run_label(run), kLongestLabel)), run.url));
  }
  const std::size_t rest = indices.size() - links.size();
  return join(links, ", ") + (rest > 0 ? fmt::format(" and {} more", with_commas(rest)) : "");
}

std::string Storyteller::section(const quarantine::Item& item) const {
  using story::fact;
  const Verdict* verdict = evidence.verdict_of(item.test);
  const TestNotes& notes = evidence.notes_of(item.test);
  std::string out =
      fmt::format("### {}\n\n{}\n\n", markdown::code(item.entry.id), story::byline(*this, item));
  if (verdict != nullptr) {
    out +=
        fact("Pattern", story::pattern(evidence, item, 40)) + story::verdict_facts(*this, *verdict);
  }
  out += fact("Marker",
              story::marker_cell(item) + ". " +
                  story::prose(retry_sentence(quarantine::retry_outlook(evidence, item.test))));
  out += story::cause_facts(notes) + fact("Reported in", story::report_links(notes));
  if (item.move != quarantine::Move::add)
    out += fact("Quarantine", story::prose(step_reason(item)));
  return out + story::suggested_fix(notes) + "\n";
}

std::string Storyteller::table(const std::vector<const quarantine::Item*>& items,
                               std::size_t max_bytes) const {
  constexpr std::size_t kShortTable = 10;
  const bool roomy = items.size() <= kShortTable;
  const auto row = [&](std::size_t at) {
    const quarantine::Item& item = *items[at];
    const Verdict* verdict = evidence.verdict_of(item.test);
    return markdown::table_row({markdown::code(item.entry.id) + "<br>" + story::byline(*this, item),
                                story::pattern(evidence, item, roomy ? 40 : 20),
                                verdict == nullptr ? "" : runs(verdict->flaked_in, roomy ? 5 : 2),
                                story::marker_cell(item), story::retry_cell(evidence, item)});
  };
  return rows_that_fit(
      markdown::table_head({"Test", "Pattern", "Failing runs", "Marker", "Retry helps"}),
      items.size(), row, max_bytes);
}

std::string Storyteller::group(const std::vector<const quarantine::Item*>& items,
                               std::size_t max_bytes) const {
  const FailureGroup& shared = *evidence.group_of(items.front()->test);
  const TestNotes& notes = evidence.notes_of(items.front()->test);
  const bool one_cause = std::ranges::all_of(items, [&](const quarantine::Item* item) {
    return story::cause_of(evidence, *item) == story::cause_of(evidence, *items.front());
  });
  const std::string head =
      fmt::format("### One group: {} with the same error\n\n", count_of(items.size(), "test")) +
      story::fact("Error", markdown::code(evidence.history().signatures[shared.signature])) +
      (shared.tests.size() > items.size()
           ? story::fact("Shared by", count_of(shared.tests.size(), "test") + " in all")
           : "") +
      (one_cause ? story::cause_facts(notes) : "") +
      story::fact("Reported in", story::report_links(notes)) + story::suggested_fix(notes) + "\n";
  return head + table(items, max_bytes - std::min(max_bytes, head.size()));
}

std::string Storyteller::alarm(const std::vector<quarantine::Alert>& alerts) const {
  constexpr std::size_t kAlarmBytes = 5000;
  const auto urgent = std::ranges::count_if(
      alerts, [](const auto& alert) { return alert.kind != quarantine::Alert::Kind::old; });
  const auto row = [&](std::size_t at) {
    const quarantine::Alert& alert = alerts[at];
    std::string line = fmt::format("> - {} {}", markdown::code(alert.entry.id),
                                   markdown::text(alert_predicate(alert)));
    if (alert.kind == quarantine::Alert::Kind::new_error) {
      line += fmt::format(" {} (run {})", markdown::code(error_label(alert.error.signature)),
                          runs(alert.error.runs, 2));
    }
    return line + "\n";
  };
  // Alerts are sorted by kind, and the old ones come last.
  return rows_that_fit("> [!CAUTION]\n", static_cast<std::size_t>(urgent), row, kAlarmBytes);
}

std::string rows_that_fit(const std::string& head, std::size_t count,
                          const std::function<std::string(std::size_t)>& row,
                          std::size_t max_bytes) {
  constexpr std::size_t kRoomForTheRest = 40;
  if (count == 0) return {};
  std::string out = head;
  for (std::size_t at = 0; at < count; ++at) {
    const std::string next = row(at);
    if (out.size() + next.size() + kRoomForTheRest > max_bytes) {
      return fmt::format("{}\n… and {} more.\n\n", at == 0 ? "" : out, with_commas(count - at));
    }
    out += next;
  }
  return out + "\n";
}

std::string owners_line(const std::set<std::string>& handles) {
  std::string line;
  for (const std::string& handle : handles) {
    if (source::is_handle(handle)) line += " " + handle;
  }
  return line.empty() ? "" : "Owners:" + line + "\n\n";
}

}  // namespace flaky::render
