#include "diagnose/findings.hpp"

#include <algorithm>
#include <set>

#include "diagnose/diagnoser.hpp"
#include "diagnose/questions/fix.hpp"
#include "diagnose/questions/questions.hpp"
#include "support/diff.hpp"
#include "support/progress.hpp"

namespace flaky::diagnose {
namespace {

void give_causes_to_known_flakes(Findings& findings) {
  if (!findings.current) return;
  std::map<std::string_view, std::string_view> causes;
  for (const auto& [test, notes] : findings.notes) {
    if (notes.diagnosis) causes[findings.history.tests[test].id] = notes.diagnosis->cause;
  }
  for (BlamedFailure& failure : findings.current->failures) {
    const auto known = causes.find(failure.test);
    if (failure.blame == Blame::flaky && known != causes.end()) failure.cause = known->second;
  }
}

}  // namespace

void add_diagnoses(Findings& findings, source::SourceTree* tree, source::Locator* locator,
                   const Rulebook* rules, std::size_t costliest) {
  if (std::ranges::none_of(findings.judgement.verdicts, is_diagnosable)) return;
  std::optional<Codebase> codebase;
  if (tree != nullptr) codebase.emplace(*tree, *locator);
  Diagnoser diagnoser{findings.history, findings.judgement, codebase ? &*codebase : nullptr,
                      rules != nullptr ? *rules : Rulebook::built_in()};
  std::set<std::string_view> failing;
  if (findings.current) {
    for (const BlamedFailure& failure : findings.current->failures) {
      if (failure.blame == Blame::flaky) failing.insert(failure.test);
    }
  }
  const auto wanted = [&](const Verdict& verdict) {
    return static_cast<std::size_t>(&verdict - findings.judgement.verdicts.data()) < costliest ||
           failing.contains(findings.history.tests[verdict.test].id);
  };
  for (auto& [test, diagnosis] : diagnoser.diagnose_all(wanted)) {
    findings.notes[test].diagnosis = std::move(diagnosis);
  }
  give_causes_to_known_flakes(findings);
}

std::map<TestIndex, ModelAdvice> add_model_advice(Findings& findings, llm::Session& model,
                                                  const AdviceRequest& request) {
  const auto& rules = request.rules != nullptr ? *request.rules : Rulebook::built_in();
  std::optional<source::Locator> locator;
  std::optional<Codebase> codebase;
  if (request.tree != nullptr) {
    codebase.emplace(*request.tree, locator.emplace(*request.tree, request.tests_root));
  }
  Diagnoser diagnoser{findings.history, findings.judgement, codebase ? &*codebase : nullptr, rules};
  std::vector<std::pair<TestIndex, Case>> cases;
  for (const Verdict& verdict : findings.judgement.verdicts) {
    if (verdict.status != Status::flaky || !findings.notes[verdict.test].diagnosis) continue;
    if (request.wanted && !request.wanted(findings.history.tests[verdict.test])) continue;
    cases.emplace_back(verdict.test, diagnoser.case_of(verdict));
  }

  std::map<TestIndex, ModelAdvice> advice;
  Progress progress{"Asking the model"};
  std::size_t asked = 0;
  const std::size_t questions = cases.size() * (request.fixes ? 2 : 1);
  for (const auto& [test, known] : cases) {
    progress.show(asked++, questions);
    const auto& opinion = advice[test].opinion =
        ask_for_cause(model.chat(), known, model.context_bytes());
    if (opinion) take_opinion(*findings.notes[test].diagnosis, *opinion, known.language, rules);
  }
  give_causes_to_known_flakes(findings);
  if (!request.fixes) return advice;

  for (const auto& [test, known] : cases) {
    progress.show(asked++, questions);
    Diagnosis& diagnosis = *findings.notes[test].diagnosis;
    if (diagnosis.cause == kUnknownCause && !model.only_showing()) continue;
    const std::string earlier_fix = request.earlier_fix ? request.earlier_fix(test) : "";
    advice[test].fix =
        ask_for_fix(model.chat(), {known, diagnosis, earlier_fix, model.context_bytes()});
    for (const source::FileEdit& edit : advice[test].fix) {
      diagnosis.suggested_diff += unified_diff(edit.path, *edit.before, *edit.after);
    }
  }
  return advice;
}

}  // namespace flaky::diagnose
