#include "diagnose/diagnoser.hpp"

#include <algorithm>

#include "diagnose/causes.hpp"
#include "support/parallel.hpp"

namespace flaky::diagnose {
namespace {

constexpr std::size_t kMostFailuresWeighed = 3;

std::string_view language_by_clues(const Test& test, const std::vector<Frame>& frames) {
  switch (test.runner) {
    case Runner::pytest: return "python";
    case Runner::vitest:
    case Runner::jest:
    case Runner::mocha:
    case Runner::playwright: return "javascript";
    case Runner::go: return "go";
    case Runner::rspec: return "ruby";
    default: break;
  }
  auto language = source::language_of(test.file);
  if (!language && !frames.empty()) language = source::language_of(frames[0].path);
  if (language) return rule_language(*language);
  return test.runner == Runner::junit || test.runner == Runner::testng ? "java" : "";
}

/// Causes that lie outside a test, and so strike several at once.
bool strikes_many(std::string_view cause) {
  return cause == "network" || cause == "resource" || cause == "environment" || cause == "clock";
}

}  // namespace

bool is_diagnosable(const Verdict& verdict) {
  return verdict.status == Status::flaky || verdict.status == Status::recovered;
}

Diagnoser::Diagnoser(const History& history, const Judgement& judgement, Codebase* codebase,
                     const Rulebook& rules)
    : history_{history},
      judgement_{judgement},
      codebase_{codebase},
      rules_{rules},
      signs_{history, judgement} {}

std::vector<Failure> Diagnoser::failures_of(const Verdict& verdict) const {
  // Values in a message can split one kind of failure over many signatures, so shares are taken
  // among the commonest few.
  const auto commonest = std::span{verdict.signatures}.first(
      std::min(verdict.signatures.size(), kMostFailuresWeighed));
  double total = 0;
  for (const SignatureCount& known : commonest) total += known.count;
  std::vector<Failure> failures;
  for (const auto& [signature, count] : commonest) {
    const auto sample = history_.samples.find({verdict.test, signature});
    failures.push_back({.message = std::string{history_.message_of(verdict.test, signature)},
                        .trace = sample == history_.samples.end() ? "" : sample->second.trace,
                        .share = count / std::max(total, 1.0)});
  }
  return failures;
}

Case Diagnoser::case_of(const Verdict& verdict) { return case_of(verdict, signs_.of(verdict)); }

Case Diagnoser::case_of(const Verdict& verdict, std::vector<HistorySign> signs) {
  const Test& test = history_.tests[verdict.test];
  Case known{.test = test.id, .failures = failures_of(verdict), .history = std::move(signs)};
  const auto frames = known.failures.empty() ? std::vector<Frame>{} : known.failures[0].frames();
  if (codebase_ != nullptr) known.code = context_of(test, frames, *codebase_);
  if (known.code.empty() && !known.failures.empty()) {
    std::string quoted = known.failures[0].quoted_python();
    auto snippet =
        quoted.empty() ? nullptr : Snippet::parse(std::move(quoted), source::Language::python);
    if (snippet) known.code = quoted_.emplace_back(std::move(snippet))->context();
  }
  known.language = known.code.empty() ? language_by_clues(test, frames)
                                      : rule_language(known.code[0].file->syntax.language());
  return known;
}

std::map<TestIndex, Diagnosis> Diagnoser::diagnose_all(
    const std::function<bool(const Verdict&)>& wanted) {
  struct Open {
    TestIndex test;
    std::string_view language;
    HistorySign together;
  };
  std::map<TestIndex, Diagnosis> diagnoses;
  std::vector<Open> open;
  std::vector<const Verdict*> chosen;
  for (const Verdict& verdict : judgement_.verdicts) {
    if (is_diagnosable(verdict) && wanted(verdict)) chosen.push_back(&verdict);
  }
  std::vector<std::vector<HistorySign>> signs(chosen.size());
  parallel_for(chosen.size(), core_count(),
               [&](std::size_t at, std::size_t /*worker*/) { signs[at] = signs_.of(*chosen[at]); });
  for (std::size_t at = 0; at < chosen.size(); ++at) {
    const Verdict& verdict = *chosen[at];
    const Case known = case_of(verdict, std::move(signs[at]));
    const Conclusion conclusion = weigh(known, rules_).conclusion();
    diagnoses[verdict.test] = diagnosis_from(conclusion, known.language, rules_);
    for (const HistorySign& sign : known.history) {
      if (conclusion.cause == kUnknownCause && sign.partner != kNoTest) {
        open.push_back({verdict.test, known.language, sign});
      }
    }
  }
  for (const auto& [test, language, together] : open) {
    const auto partner = diagnoses.find(together.partner);
    if (partner == diagnoses.end() || !strikes_many(partner->second.cause)) continue;
    const std::string& cause = partner->second.cause;
    const CauseEvidence evidence{
        "history", "It fails together with a test that has this cause: " + together.detail};
    diagnoses[test] = diagnosis_from({cause, cause, {evidence}}, language, rules_);
  }
  return diagnoses;
}

}  // namespace flaky::diagnose
