#include "render/sections.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "render/experiments.hpp"
#include "render/failure_list.hpp"
#include "render/markdown.hpp"
#include "render/objections.hpp"
#include "render/phrases.hpp"
#include "support/text.hpp"

namespace flaky::render::sections {
namespace {

/// Room for a section's own heading and its "… and N more".
constexpr std::size_t kFrameBytes = 200;

std::size_t less(std::size_t bytes, std::size_t used) { return bytes - std::min(bytes, used); }

std::string place_of(const std::string& file, std::uint32_t line) {
  if (file.empty()) return "";
  return markdown::code(line != 0 ? fmt::format("{}:{}", file, line) : file);
}

std::string failure_title(const ListedFailure& listed) {
  const std::string company = listed.company();
  return markdown::code(listed.failure->test) +
         (company.empty() ? "" : " " + markdown::text(truncate(company, 200)));
}

std::string failure_evidence(const BlamedFailure& failure) {
  std::string evidence = markdown::text(describe(failure));
  if (failure.quarantined && failure.blame != Blame::flaky && failure.blame != Blame::mass) {
    evidence += " **It is quarantined, but that does not make this failure a flake.**";
  }
  if (!failure.cause.empty() && failure.cause != "unknown")
    evidence += " Likely cause: " + markdown::text(failure.cause) + ".";
  std::vector<const RunInfo*> runs;
  runs.reserve(failure.evidence.size());
  for (const RunInfo& run : failure.evidence) runs.push_back(&run);
  return runs.empty()
             ? evidence
             : evidence + (runs.size() == 1 ? " See run " : " See runs ") + run_links(runs) + ".";
}

std::string open_failure(const ListedFailure& listed) {
  const BlamedFailure& failure = *listed.failure;
  const std::string place = listed.tests == 1 ? place_of(failure.file, failure.line) : "";
  return fmt::format(
      "**{}**{}<br>\n{}\n\n{}\n", failure_title(listed), place.empty() ? "" : " at " + place,
      failure_evidence(failure),
      failure.message.empty() ? "" : markdown::code_block(truncate(failure.message, 500)));
}

std::string folded_failure(const ListedFailure& listed) {
  const std::string message = markdown::code(listed.failure->message, 160);
  return fmt::format("- **{}**<br>{}{}\n", failure_title(listed),
                     message.empty() ? "" : message + "<br>", failure_evidence(*listed.failure));
}

std::string folded(std::span<const ListedFailure> failures, std::string_view title,
                   std::size_t max_bytes) {
  if (failures.empty()) return "";
  return markdown::details(
             fmt::format("{} ({})", title, with_commas(failures.size())),
             as_many_as_fit(failures.size(), less(max_bytes, kFrameBytes),
                            [&](std::size_t at) { return folded_failure(failures[at]); })) +
         "\n";
}

std::string_view icon_of(const Triage& triage, bool needs_a_look) {
  if (needs_a_look) return "❌";
  if (!triage.doubts.empty() || triage.tests_run == 0) return "⚠️";
  return triage.failures.empty() ? "✅" : "🟡";
}

std::string gate_line(const Triage& triage, std::size_t max_bytes) {
  if (!triage.gate) return "";
  if (triage.gate->passed()) {
    if (triage.failures.empty()) return "";
    const std::string caveat = was_run_again(triage) ? "" : " " + std::string{kNotRerun};
    return "The gate passes: every failure is excused." + caveat + "\n\n";
  }
  std::vector<std::string> objections = sentences(triage.gate->objections);
  for (const std::string& doubt : sentences(triage.doubts)) std::erase(objections, doubt);
  return "**The gate fails.** " +
         markdown::text(
             truncate(join(objections, " "), std::min<std::size_t>(max_bytes / 16, 1000))) +
         "\n\n";
}

std::string notes_line(const TestNotes& notes) {
  std::vector<std::string> parts;
  if (notes.diagnosis && notes.diagnosis->cause != "unknown") {
    parts.push_back((notes.diagnosis->shown ? "Cause: **" : "Likely cause: **") +
                    markdown::text(notes.diagnosis->cause) + "**");
  }
  if (!notes.quarantine.empty()) parts.push_back(markdown::text(notes.quarantine));
  if (!notes.owners.empty()) parts.push_back(markdown::code(join(notes.owners, " "), 80));
  for (const LinkedReport& report :
       std::span{notes.reports}.first(std::min<std::size_t>(notes.reports.size(), 3))) {
    parts.push_back(
        markdown::link(markdown::text(truncate(report.link.title, 60)), report.link.url));
  }
  return join(parts, " · ");
}

std::string evidence_line(const Findings& findings, const Verdict& verdict) {
  std::vector<std::string> reasons;
  for (const Reason& reason : verdict.reasons) {
    if (reason.kind <= ReasonKind::recurring_failure) reasons.push_back(describe(reason));
  }
  std::vector<const RunInfo*> newest;
  for (auto run = verdict.flaked_in.rbegin(); run != verdict.flaked_in.rend() && newest.size() < 3;
       ++run) {
    newest.push_back(&findings.history.runs[*run].info);
  }
  return fmt::format("It {}. Last seen in {}.", join(reasons, "; "), run_links(newest));
}

/// Long names leave little width, so all the prose shares their column.
std::string flaky_row(const Findings& findings, const Verdict& verdict) {
  const std::string where = markdown::text(truncate(describe_variants(verdict), 200));
  const auto notes = findings.notes.find(verdict.test);
  std::vector<std::string> about{
      fmt::format("**{}** {}", markdown::code(findings.history.tests[verdict.test].id), where),
      markdown::code(findings.history.signatures[verdict.signatures.front().signature], 90),
      verdict.violation ? markdown::code(spaced_pattern(verdict.window.pattern, 24)) : "",
      evidence_line(findings, verdict),
      notes != findings.notes.end() ? notes_line(notes->second) : ""};
  std::erase(about, "");
  const FailureRate& rate = verdict.rate;
  const auto unbroken = [](const std::string& text) { return replace_all(text, " ", "&nbsp;"); };
  return markdown::table_row(
      {join(about, "<br>"),
       rate.executions == 0
           ? describe(rate)
           : unbroken(fmt::format("**{}**<br>{} of {}<br>({} to {})", percent(rate.value()),
                                  with_commas(rate.failures), with_commas(rate.executions),
                                  percent(rate.low), percent(rate.high))),
       unbroken(replace_all(describe(verdict.cost), ", ", "<br>"))});
}

}  // namespace

std::string as_many_as_fit(std::size_t count, std::size_t max_bytes,
                           const std::function<std::string(std::size_t)>& item) {
  constexpr std::size_t kNoteBytes = 40;
  std::string items;
  for (std::size_t index = 0; index < count; ++index) {
    const std::string next = item(index);
    if (items.size() + next.size() + kNoteBytes > max_bytes)
      return items + fmt::format("\n… and {} more.\n", with_commas(count - index));
    items += next;
  }
  return items;
}

std::string run_links(const std::vector<const RunInfo*>& runs) {
  std::vector<std::string> all;
  for (const RunInfo* run : runs) {
    std::string link = markdown::link(markdown::text(truncate(run_label(*run), 60)),
                                      run->url.size() < 300 ? run->url : "");
    if (all.empty() || all.back() != link) all.push_back(std::move(link));
  }
  return join(all, ", ");
}

std::string current_run(const Triage& triage, std::size_t max_bytes) {
  const std::vector<ListedFailure> failures = list_failures(triage);
  const auto first_with = [&](std::initializer_list<Blame> blames) {
    return std::ranges::find_if(failures, [&](const ListedFailure& one) {
      return std::ranges::find(blames, one.failure->blame) != blames.end();
    });
  };
  const std::span open{failures.begin(), first_with({Blame::flaky, Blame::base})};
  const std::span flaky{first_with({Blame::flaky, Blame::base}), first_with({Blame::base})};
  const std::span base{first_with({Blame::base}), failures.end()};

  std::string out = fmt::format("### {} {}\n\n", icon_of(triage, !open.empty()), headline(triage));
  out += notices(sentences(triage.doubts), max_bytes / 10);
  const std::string gate = gate_line(triage, max_bytes);
  const auto room = [&] { return less(max_bytes, out.size() + gate.size() + 3 * kFrameBytes); };
  out += as_many_as_fit(open.size(), room() * 2 / 3,
                        [&](std::size_t at) { return open_failure(open[at]); });
  if (!out.ends_with("\n\n")) out += '\n';
  if (!triage.fix_checks.empty()) {
    out += as_many_as_fit(triage.fix_checks.size(), room() / 4,
                          [&](std::size_t at) {
                            const FixCheck& check = triage.fix_checks[at];
                            return fmt::format("- Quarantined test {} is {}.\n",
                                               markdown::code(check.test), describe(check));
                          }) +
           "\n";
  }
  out += folded(flaky, was_run_again(triage) ? "Flakes" : "Known flakes", room() / 2);
  out += folded(base, "Also failing on the base branch", room());
  if (triage.retried > 0) out += count_of(triage.retried, "test") + " passed only on a retry.\n\n";
  return out + gate;
}

std::vector<const Verdict*> with_status(const Findings& findings, Status status) {
  std::vector<const Verdict*> picked;
  for (const Verdict& verdict : findings.judgement.verdicts) {
    if (verdict.status == status) picked.push_back(&verdict);
  }
  return picked;
}

std::string flaky_table(const Findings& findings, const std::vector<const Verdict*>& flaky,
                        std::size_t max_bytes) {
  return markdown::table_head(
             {"Test", "Flake rate:",
              fmt::format("Cost in {}",
                          count_of(static_cast<std::uint64_t>(findings.window_days), "day"))}) +
         as_many_as_fit(flaky.size(), less(max_bytes, kFrameBytes),
                        [&](std::size_t at) { return flaky_row(findings, *flaky[at]); });
}

std::string risky_tests(const std::vector<RiskyTest>& tests, std::size_t max_bytes) {
  if (tests.empty()) return {};
  const auto item = [&](std::size_t at) {
    const auto& [test, file, line, diagnosis] = tests[at];
    std::string text = fmt::format("- {} in {}", markdown::code(test),
                                   markdown::code(fmt::format("{}:{}", file, line)));
    if (!diagnosis.evidence.empty()) text += "<br>" + markdown::text(diagnosis.evidence[0].text);
    if (!diagnosis.advice.empty()) text += "<br>" + markdown::text(diagnosis.advice);
    return text + "\n";
  };
  return fmt::format("**{} may flake**, going by the code alone. This is only advice.\n\n{}\n",
                     count_of(tests.size(), "added test"),
                     as_many_as_fit(tests.size(), max_bytes, item));
}

std::string notices(const std::vector<std::string>& sentences, std::size_t max_bytes) {
  return as_many_as_fit(sentences.size(), max_bytes, [&](std::size_t at) {
    return "> " + markdown::text(truncate(sentences[at], 700)) + "\n\n";
  });
}

std::string links(const std::vector<Link>& all) {
  std::vector<std::string> each;
  each.reserve(all.size());
  for (const Link& link : all) each.push_back(markdown::link(markdown::text(link.title), link.url));
  return join(each, " · ");
}

}  // namespace flaky::render::sections
