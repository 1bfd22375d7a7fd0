#include "render/console.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <tuple>

#include "render/experiments.hpp"
#include "render/failure_list.hpp"
#include "render/objections.hpp"
#include "render/phrases.hpp"
#include "support/text.hpp"

namespace flaky::render {
namespace {

constexpr std::size_t kConsoleSectionTests = 20;
constexpr std::size_t kConsolePatternRuns = 40;

std::string detail_line(std::string_view text) { return "      " + Ink::plain(text) + "\n"; }

class Console {
 public:
  Console(const Findings& findings, ConsoleSettings settings, Ink ink)
      : findings_{findings},
        settings_{settings},
        ink_{ink},
        detailed_{!settings.flips_only &&
                  std::ranges::any_of(findings.history.runs, [](const Run& run) {
                    return !run.info.commit.empty() || !run.info.head_commit.empty();
                  })} {}

  std::string text() && {
    out_ = fmt::format("Scanned {} test executions across {} CI runs.\n",
                       findings_.judgement.executions, findings_.history.runs.size());
    list_flaky();
    // The Python tool says nothing of these, unless they flipped.
    const auto shown = [&](const Verdict& verdict) {
      return detailed_ || settings_.all_tests || verdict.violation;
    };
    list_briefly("broken test(s)",
                 [&](const Verdict& one) { return one.status == Status::broken && shown(one); });
    list_briefly("test(s) that were flaky, but not in the latest window",
                 [&](const Verdict& one) { return one.status == Status::recovered; });
    list_briefly("test(s) that flipped for a reason the history shows", [&](const Verdict& one) {
      return one.status == Status::healthy && one.violation;
    });
    list_briefly("healthy test(s)", [&](const Verdict& one) {
      return one.status == Status::healthy && !one.violation;
    });
    if (findings_.current) {
      start_section();
      out_ += console_triage(*findings_.current, ink_);
    }
    return std::move(out_);
  }

 private:
  template <class Pick>
  [[nodiscard]] std::vector<const Verdict*> verdicts_where(Pick pick) const {
    std::vector<const Verdict*> picked;
    for (const Verdict& verdict : findings_.judgement.verdicts) {
      if (pick(verdict)) picked.push_back(&verdict);
    }
    return picked;
  }

  void start_section() {
    if (!out_.ends_with("\n\n")) out_ += '\n';
  }

  [[nodiscard]] std::string title_line(const Verdict& verdict) const {
    return "  - " + ink_.bold(Ink::plain(findings_.history.tests[verdict.test].id)) + "\n";
  }

  [[nodiscard]] std::string pattern_line(const Verdict& verdict) const {
    const std::string spaced =
        spaced_pattern(verdict.window.pattern, detailed_ ? kConsolePatternRuns : std::string::npos);
    return "      pattern: " + replace_all(spaced, "F", ink_.red("F")) + "\n";
  }

  [[nodiscard]] std::string reason_lines(const Verdict& verdict) const {
    std::string lines;
    for (const Reason& reason : verdict.reasons) {
      if (reason.kind != ReasonKind::flip_window) lines += detail_line(describe(reason));
    }
    return lines;
  }

  [[nodiscard]] std::string rate_and_cause_lines(const Verdict& verdict) const {
    std::string lines = detail_line("rate: " + describe(verdict.rate));
    if (const std::string cost = describe(verdict.cost); !cost.empty())
      lines += detail_line("cost: " + cost);
    const std::string_view error =
        findings_.history.signatures[verdict.signatures.front().signature];
    if (!error.empty()) lines += detail_line("error: " + truncate(error, 120));
    const auto notes = findings_.notes.find(verdict.test);
    if (notes != findings_.notes.end() && notes->second.diagnosis &&
        notes->second.diagnosis->cause != "unknown") {
      lines += detail_line("cause: " + notes->second.diagnosis->cause);
    }
    if (notes != findings_.notes.end() && notes->second.reproduction)
      lines += detail_line("fails: " + condition_of(*notes->second.reproduction));
    return lines;
  }

  void list_flaky() {
    auto flaky = verdicts_where([](const Verdict& one) { return one.status == Status::flaky; });
    if (flaky.empty()) {
      out_ += ink_.green("No flaky tests detected.") + "\n";
      return;
    }
    if (!detailed_) {
      std::ranges::sort(flaky, {}, [&](const Verdict* verdict) {
        const Test& test = findings_.history.tests[verdict->test];
        return std::tuple{-std::int64_t{verdict->window.flips}, test.first_seen,
                          test.first_position, std::string_view{test.id}};
      });
    }
    out_ += "\n" + ink_.yellow(fmt::format("Detected {} flaky test(s):", flaky.size())) + "\n\n";
    for (const Verdict* verdict : flaky) {
      out_ += title_line(*verdict);
      if (verdict->violation) {
        out_ += fmt::format("      {} outcome flips across {} runs within a {}-day window\n",
                            verdict->window.flips, verdict->window.pattern.size(),
                            findings_.window_days) +
                pattern_line(*verdict);
      }
      if (const std::string where = describe_variants(*verdict); !where.empty())
        out_ += detail_line("flaky " + where);
      out_ += reason_lines(*verdict) + (detailed_ ? rate_and_cause_lines(*verdict) : "") + "\n";
    }
  }

  template <class Pick>
  void list_briefly(std::string_view heading, Pick pick) {
    const auto verdicts = verdicts_where(pick);
    if (verdicts.empty()) return;
    start_section();
    out_ += fmt::format("{} {}:\n\n", verdicts.size(), heading);
    const std::size_t shown =
        settings_.all_tests ? verdicts.size() : std::min(verdicts.size(), kConsoleSectionTests);
    for (const Verdict* verdict : std::span{verdicts}.first(shown)) {
      out_ += title_line(*verdict);
      if (verdict->violation)
        out_ += detail_line(describe(Reason{ReasonKind::flip_window, verdict->window.flips}));
      out_ += reason_lines(*verdict);
    }
    if (shown < verdicts.size())
      out_ +=
          ink_.faint(fmt::format("  … and {} more; --all lists them.", verdicts.size() - shown)) +
          "\n";
  }

  const Findings& findings_;
  ConsoleSettings settings_;
  Ink ink_;
  /// The runs carry commits, and so there is more to tell than flips.
  bool detailed_;
  std::string out_;
};

}  // namespace

std::string console(const Findings& findings, ConsoleSettings settings, Ink ink) {
  return Console{findings, settings, ink}.text();
}

std::string console_triage(const Triage& triage, Ink ink) {
  std::string out = ink.bold("This run: " + headline(triage) + ".") + "\n";
  for (const std::string& doubt : sentences(triage.doubts))
    out += "  ! " + Ink::plain(doubt) + "\n";
  for (const ListedFailure& listed : list_failures(triage)) {
    const BlamedFailure& failure = *listed.failure;
    const std::string tag =
        fmt::format("[{}]", failure.cannot_tell() ? "can't tell" : name_of(failure.blame));
    const bool excusable = failure.blame == Blame::flaky || failure.blame == Blame::base;
    out += fmt::format("\n  {} {}{}\n", excusable ? ink.yellow(tag) : ink.red(tag),
                       ink.bold(Ink::plain(failure.test)), Ink::plain(listed.company()));
    if (!failure.message.empty()) out += detail_line(truncate(failure.message, 160));
    out += detail_line(describe(failure));
  }
  for (const FixCheck& check : triage.fix_checks) out += "\n" + console_fix_check(check, ink);
  if (!triage.gate) return out;
  out += "\n" +
         (triage.gate->passed() ? ink.green("The gate passes.") : ink.red("The gate fails:")) +
         "\n";
  if (triage.gate->passed() && !was_run_again(triage)) out += fmt::format("{}\n", kNotRerun);
  for (const std::string& objection : sentences(triage.gate->objections))
    out += "  - " + Ink::plain(objection) + "\n";
  return out;
}

}  // namespace flaky::render
