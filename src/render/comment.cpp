#include "render/comment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "render/blame_words.hpp"
#include "render/experiments.hpp"
#include "render/failure_list.hpp"
#include "render/headline.hpp"
#include "render/markdown.hpp"
#include "render/objections.hpp"
#include "render/phrases.hpp"
#include "render/sections.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::render {
namespace {

using sections::as_many_as_fit;
using sections::kFrameBytes;
using sections::less;

/// If no failure needs action, this many are still shown expanded, as evidence.
constexpr std::size_t kShownExcuses = 2;
constexpr std::size_t kLongestCommand = 600;

std::string title_of(const ListedFailure& listed) {
  const std::string suffix = listed.suffix();
  return markdown::code(listed.failure->test) +
         (suffix.empty() ? "" : " " + markdown::text(truncate(suffix, 200)));
}

std::string evidence_of(const JudgedFailure& failure) {
  std::string evidence = markdown::prose(describe(failure));
  const auto runs = transformed(failure.verdict.runs, [](const RunInfo& run) { return &run; });
  if (!runs.empty())
    evidence += (runs.size() == 1 ? " See run " : " See runs ") + sections::run_links(runs) + ".";
  if (failure.notes.quarantined && needs_action(failure) && failure.blame() != Blame::flaky &&
      failure.blame() != Blame::mass)
    evidence += " **It is quarantined, but that does not make this failure a flake.**";
  if (!failure.notes.cause.empty() && failure.notes.cause != kUnknownCause)
    evidence += fmt::format(" {}: {}.", cause_heading(failure.notes.cause_basis),
                            markdown::text(failure.notes.cause));
  return evidence;
}

/// Omits a command that is too long, since a truncated one would be worse than none.
std::string message_and_command(const std::string& message, const std::string& command) {
  return (message.empty() ? "" : markdown::code_block(truncate(message, 500)) + "\n") +
         (command.empty() || command.size() > kLongestCommand
              ? ""
              : "To reproduce it:\n\n" + markdown::code_block(command, "sh") + "\n");
}

std::string failure_block(const ListedFailure& listed) {
  const JudgedFailure& failure = *listed.failure;
  const std::string place = failure.notes.line != 0
                                ? fmt::format("{}:{}", failure.notes.file, failure.notes.line)
                                : failure.notes.file;
  return fmt::format(
      "**{}:** {}{}<br>\n{}\n\n{}", label_of(failure), title_of(listed),
      listed.tests > 1 || failure.notes.file.empty() ? "" : " at " + markdown::code(place),
      evidence_of(failure), message_and_command(failure.message, failure.notes.command));
}

std::string late_pass_block(const LatePass& late) {
  return fmt::format("**Flaky test:** {}<br>\n{}\n\n{}", markdown::code(late.test),
                     markdown::text(describe(late)),
                     message_and_command(late.message, late.command));
}

template <class Item>
std::string blocks(std::span<const Item> items, std::string (*block)(const Item&),
                   std::size_t max_bytes) {
  std::string out = as_many_as_fit(items, max_bytes, block);
  return out.empty() || out.ends_with("\n\n") ? out : out + "\n";
}

template <class Item>
std::string folded(std::string_view title, std::span<const Item> items,
                   std::string (*block)(const Item&), std::size_t max_bytes) {
  if (items.empty()) return "";
  return markdown::details(fmt::format("{} ({})", title, with_commas(items.size())),
                           blocks(items, block, less(max_bytes, kFrameBytes))) +
         "\n";
}

std::string gate_line(const Triage& triage, std::size_t max_bytes) {
  if (!triage.gate) return "";
  if (triage.gate->passed()) {
    if (triage.failures.empty()) return "";
    const std::string caveat = was_run_again(triage) ? "" : " " + std::string{kNotRerun};
    return "The gate passes: every failure is excused." + caveat + "\n\n";
  }
  std::vector<std::string> objections = sentences(triage.gate->objections, Names::in_backticks);
  for (const std::string& doubt : sentences(triage.doubts, Names::in_backticks))
    std::erase(objections, doubt);
  if (objections.empty()) objections.emplace_back("It never passes on incomplete results.");
  return "**The gate fails.** " +
         markdown::prose(
             truncate(join(objections, " "), std::min<std::size_t>(max_bytes / 16, 1000))) +
         "\n\n";
}

std::string fix_check_lines(const std::vector<FixCheck>& checks, std::size_t max_bytes) {
  const auto line = [](const FixCheck& check) {
    return fmt::format("- Quarantined test {} is {}.\n", markdown::code(check.test),
                       describe(check));
  };
  return checks.empty() ? "" : as_many_as_fit(checks, max_bytes, line) + "\n";
}

}  // namespace

std::string current_run_markdown(const Triage& triage, std::size_t max_bytes) {
  const std::vector<ListedFailure> listed = list_failures(triage);
  const std::span failures{listed};
  const std::span late{triage.late_passes};
  const auto to_act_on = static_cast<std::size_t>(std::ranges::count_if(
      failures, [](const ListedFailure& one) { return needs_action(*one.failure); }));
  const std::size_t open = to_act_on > 0 ? to_act_on : std::min(failures.size(), kShownExcuses);
  const std::size_t open_late =
      failures.empty() ? std::min(late.size(), kShownExcuses)
                       : static_cast<std::size_t>(std::ranges::count_if(late, &LatePass::added));

  std::string out = fmt::format("### {} {}\n\n", icon_of(triage), headline(triage));
  if (icon_of(triage) != "✅")
    out += "**What to do:** " + markdown::prose(what_to_do(triage)) + "\n\n";
  out += sections::notices(sentences(triage.doubts, Names::in_backticks), max_bytes / 10);
  const std::string gate = gate_line(triage, max_bytes);
  const auto room = [&] { return less(max_bytes, out.size() + gate.size() + 4 * kFrameBytes); };
  out += blocks(failures.first(open), failure_block, room() * 2 / 3);
  out += blocks(late.first(open_late), late_pass_block, room() / 4);
  out += fix_check_lines(triage.fix_checks, room() / 4);
  out += folded("Other failures, which are not this change's", failures.subspan(open),
                failure_block, room() * 2 / 3);
  out += folded("Tests that passed only when run again", late.subspan(open_late), late_pass_block,
                room());
  if (triage.retried > late.size())
    out += count_of(triage.retried, "test") + " passed only on a retry.\n\n";
  return out + gate;
}

bool worth_a_comment(const Triage& triage, const Findings& findings) {
  return !triage.failures.empty() || triage.gate_fails() || !triage.fix_checks.empty() ||
         !triage.late_passes.empty() || !findings.risky_tests.empty() ||
         (triage.tests_run > 0 && !triage.doubts.empty());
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
  return {fmt::format(
      "There is no history yet, apart from this change. It builds up as this step runs on {}.",
      in_backticks(default_branch))};
}

std::string comment(const Triage& triage, const Findings& findings, std::string_view commit,
                    std::size_t max_bytes) {
  std::string tail = sections::risky_tests(findings.risky_tests, max_bytes / 16) +
                     sections::notices(findings.notices, max_bytes / 16);
  std::vector<std::string> footer{
      "flaky-detector", commit.empty() ? "" : "commit " + markdown::code(commit.substr(0, 7)),
      sections::links(findings.links)};
  tail += "<sub>" + join_present(footer, " · ") + "</sub>\n";
  return current_run_markdown(triage, sections::less(max_bytes, tail.size())) + tail;
}

}  // namespace flaky::render
