#include "render/console.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>

#include "render/blame_words.hpp"
#include "render/experiments.hpp"
#include "render/failure_list.hpp"
#include "render/headline.hpp"
#include "render/objections.hpp"
#include "render/phrases.hpp"
#include "render/totals.hpp"
#include "support/ranges.hpp"

namespace flaky::render {
namespace {

constexpr std::size_t kConsoleSectionTests = 20;
constexpr std::size_t kConsolePatternRuns = 40;

std::string detail_line(std::string_view text) { return "      " + Ink::plain(text) + "\n"; }

/// With commits, the verdicts have more evidence to show than flips.
bool carries_commits(const Findings& findings) {
  return std::ranges::any_of(findings.history.runs, [](const Run& run) {
    return !run.info.commit.empty() || !run.info.head_commit.empty();
  });
}

class Console {
 public:
  Console(Repositories repositories, ConsoleSettings settings, Ink ink)
      : repositories_{repositories},
        tests_{ranked_tests(repositories)},
        settings_{settings},
        ink_{ink},
        several_{repositories.size() > 1},
        detailed_{several_ || settings.narrowed ||
                  (!settings.flips_only && carries_commits(repositories.front()))} {}

  std::string text() && {
    const Scope scope = scope_of(repositories_);
    out_ = fmt::format("Scanned {} test executions across {} CI runs{}.\n", scope.executions,
                       scope.runs,
                       several_ ? fmt::format(" of {} repositories", repositories_.size()) : "");
    list_flaky();
    list_briefly("flaky test(s) that only an unmerged change has",
                 [](const Verdict& one) { return one.unmerged; });
    // The Python tool lists broken tests only if they flipped.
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
    if (detailed_) add_totals();
    if (const auto& current = repositories_.front().current) {
      start_section();
      out_ += console_triage(*current, ink_);
    }
    return std::move(out_);
  }

 private:
  template <class Pick>
  [[nodiscard]] std::vector<RankedTest> tests_where(Pick pick) const {
    return filtered(tests_, [&](const RankedTest& test) { return pick(*test.verdict); });
  }

  void start_section() {
    if (!out_.ends_with("\n\n")) out_ += '\n';
  }

  void add_totals() {
    const Overview overview = overview_of(repositories_);
    if (!several_ && overview.owners.empty()) return;
    start_section();
    out_ += console_overview(overview, ink_);
  }

  /// Lists the first few tests, or `all` of them, and calls `show` for each one's details.
  template <class Show>
  void list(const std::vector<RankedTest>& tests, bool all, Show show) {
    const std::size_t shown = all ? tests.size() : std::min(tests.size(), kConsoleSectionTests);
    for (const RankedTest& test : std::span{tests}.first(shown)) {
      out_ += "  - " + ink_.bold(Ink::plain(test.id())) +
              (several_ ? " in " + Ink::plain(test.findings->repository) : "") + "\n";
      show(test, *test.verdict);
    }
    if (shown < tests.size())
      out_ += ink_.faint(fmt::format("  … and {} more; --all lists them.", tests.size() - shown)) +
              "\n";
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

  [[nodiscard]] std::string rate_and_cause_lines(const RankedTest& test) const {
    const Verdict& verdict = *test.verdict;
    const TestNotes& notes = test.notes();
    std::string lines = detail_line(
        "rate: " + describe(verdict.recent_rate, verdict.rate, period_of(*test.findings)));
    if (verdict.cost.red_runs > 0)
      lines += detail_line("cost: " + describe(verdict.cost, period_of(*test.findings)));
    const std::string_view error =
        test.findings->history.message_of(verdict.test, verdict.signatures.front().signature);
    if (!error.empty()) lines += detail_line("error: " + truncate(error, 120));
    if (notes.diagnosis && notes.diagnosis->cause != kUnknownCause)
      lines += detail_line(
          fmt::format("cause: {}, {}", notes.diagnosis->cause, describe(notes.diagnosis->basis())));
    if (notes.reproduction) lines += detail_line("fails: " + condition_of(*notes.reproduction));
    if (!notes.owners.empty()) lines += detail_line("owner: " + join(notes.owners, " "));
    return lines;
  }

  void list_flaky() {
    auto flaky = tests_where([](const Verdict& one) { return one.counts_as_flaky(); });
    if (flaky.empty()) {
      out_ += ink_.green("No flaky tests detected.") + "\n";
      return;
    }
    if (!detailed_) {
      std::ranges::sort(flaky, {}, [&](const RankedTest& one) {
        const Test& test = one.findings->history.tests[one.verdict->test];
        return std::tuple{-std::int64_t{one.verdict->window.flips}, test.first_seen,
                          test.first_position, std::string_view{test.id}};
      });
    }
    out_ += "\n" + ink_.yellow(fmt::format("Detected {} flaky test(s):", flaky.size())) + "\n\n";
    list(flaky, !several_ || settings_.all_tests,
         [&](const RankedTest& test, const Verdict& verdict) {
           if (verdict.violation) {
             out_ += fmt::format("      {} outcome flips across {} runs within a {}-day window\n",
                                 verdict.window.flips, verdict.window.pattern.size(),
                                 test.findings->window_days) +
                     pattern_line(verdict);
           }
           if (const std::string where = describe_variants(verdict); !where.empty())
             out_ += detail_line("flaky " + where);
           out_ += reason_lines(verdict) + (detailed_ ? rate_and_cause_lines(test) : "") + "\n";
         });
  }

  template <class Pick>
  void list_briefly(std::string_view heading, Pick pick) {
    const auto tests = tests_where(pick);
    if (tests.empty()) return;
    start_section();
    out_ += fmt::format("{} {}:\n\n", tests.size(), heading);
    list(tests, settings_.all_tests, [&](const RankedTest& /*test*/, const Verdict& verdict) {
      if (verdict.violation)
        out_ += detail_line(describe(Reason{ReasonKind::flip_window, verdict.window.flips}));
      out_ += reason_lines(verdict);
    });
  }

  Repositories repositories_;
  std::vector<RankedTest> tests_;
  ConsoleSettings settings_;
  Ink ink_;
  bool several_;
  /// If false, the output matches the Python tool's.
  bool detailed_;
  std::string out_;
};

std::string failure_lines(const std::string& message, const std::string& evidence,
                          const std::string& command) {
  return (message.empty() ? "" : "      " + Ink::lines(message, 6) + "\n") + detail_line(evidence) +
         (command.empty() ? "" : detail_line("To reproduce it: " + command));
}

std::string_view tag_of(const JudgedFailure& failure) {
  const FailureClass failure_class = class_of(failure);
  if (failure_class == FailureClass::on_the_list) return "quarantined";
  return failure_class == FailureClass::unclear ? "can't tell" : name_of(failure.blame());
}

/// The Actions runner shows at most this many per level and step.
constexpr int kAnnotationsPerLevel = 10;

std::string command_property(std::string_view value) {
  return replace_all(replace_all(log::command_data(clean_line(value)), ":", "%3A"), ",", "%2C");
}

class Annotations {
 public:
  explicit Annotations(log::CommandCounts written) : counts_{std::move(written)} {}

  void add(std::string_view level, const std::string& file, std::uint32_t line,
           const std::string& title, const std::string& message) {
    if (++counts_[level] > kAnnotationsPerLevel) return;
    std::string place = file.empty() ? "" : "file=" + command_property(file) + ",";
    if (!file.empty() && line != 0) place += fmt::format("line={},", line);
    text +=
        fmt::format("::{} {}title={}::{}\n", level, place, command_property(truncate(title, 200)),
                    log::command_data(truncate(message, 2000)));
  }

  std::string text;

 private:
  log::CommandCounts counts_;
};

}  // namespace

std::string console(Repositories repositories, ConsoleSettings settings, Ink ink) {
  return Console{repositories, settings, ink}.text();
}

std::string console_triage(const Triage& triage, Ink ink) {
  std::string out = ink.bold("This run: " + headline(triage) + ".") + "\n";
  if (icon_of(triage) != "✅") out += "What to do: " + what_to_do(triage) + "\n";
  for (const std::string& doubt : sentences(triage.doubts))
    out += "  ! " + Ink::plain(doubt) + "\n";
  for (const ListedFailure& listed : list_failures(triage)) {
    const JudgedFailure& failure = *listed.failure;
    const std::string tag = fmt::format("[{}]", tag_of(failure));
    out += fmt::format("\n  {} {}{}\n", needs_action(failure) ? ink.red(tag) : ink.yellow(tag),
                       ink.bold(Ink::plain(failure.test)), Ink::plain(listed.suffix()));
    out += failure_lines(failure.message, describe(failure), failure.notes.command);
  }
  for (const LatePass& late : triage.late_passes) {
    out += fmt::format("\n  {} {}\n", ink.yellow("[retried]"), ink.bold(Ink::plain(late.test))) +
           failure_lines(late.message, describe(late), late.command);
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

std::string annotations(const Findings& findings, log::CommandCounts written) {
  Annotations all{std::move(written)};
  std::set<std::string_view> annotated;
  if (findings.current) {
    for (const ListedFailure& listed : list_failures(*findings.current)) {
      const JudgedFailure& failure = *listed.failure;
      const std::string_view step = next_step(failure, findings.current->on_base_branch);
      annotated.insert(failure.test);
      all.add(needs_action(failure) ? "error" : "warning", failure.notes.file, failure.notes.line,
              fmt::format("{}: {}", label_of(failure), failure.test),
              fmt::format("{}{} failed. {}{}{}\n{}", failure.test, listed.suffix(),
                          describe(failure), step.empty() ? "" : " ", step, failure.message));
    }
  }
  for (const Verdict& verdict : findings.judgement.verdicts) {
    const std::string& id = findings.history.tests[verdict.test].id;
    const auto notes = findings.notes.find(verdict.test);
    if (verdict.status != Status::flaky || annotated.contains(id) || notes == findings.notes.end())
      continue;
    if (notes->second.file.empty() || !notes->second.quarantine.empty()) continue;
    all.add("notice", notes->second.file, notes->second.line, "Flaky test: " + id,
            fmt::format("{} flakes at {}.", id, describe(verdict.rate)));
  }
  return all.text;
}

}  // namespace flaky::render
