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
  std::map<std::string_view, const Diagnosis*> causes;
  for (const auto& [test, notes] : findings.notes) {
    if (notes.diagnosis) causes[findings.history.tests[test].id] = &*notes.diagnosis;
  }
  for (BlamedFailure& failure : findings.current->failures) {
    const auto known = causes.find(failure.test);
    if (failure.blame != Blame::flaky || known == causes.end()) continue;
    failure.cause = known->second->cause;
    failure.cause_basis = known->second->basis();
  }
}

/// What was shown outranks what was guessed, whose signs stay only if they agree.
void take_experiment(Diagnosis& diagnosis, const Reproduction& reproduction,
                     std::string_view language, const Rulebook& rules) {
  const std::string cause{cause_shown_by(reproduction)};
  const bool fails_by_itself = reproduction.confirmed && cause.empty() &&
                               reproduction.condition.company == Company::alone &&
                               reproduction.course == Reproduction::Course::flaky;
  if (fails_by_itself && diagnosis.cause == "order-dependency") diagnosis = {};
  if (cause.empty()) return;
  if (diagnosis.cause != cause) diagnosis = {.cause = cause};
  diagnosis.advice = advice_for(reproduction, language, rules);
  diagnosis.shown = true;
}

}  // namespace

std::string advice_for(const Reproduction& reproduction, std::string_view language,
                       const Rulebook& rules) {
  if (reproduction.by_import) return rules.advice("polluted-on-import", language);
  if (!reproduction.polluters.empty()) return rules.advice("polluted", language);
  if (!reproduction.needs.empty()) return rules.advice("needs-another-test", language);
  if (reproduction.course == Reproduction::Course::ever_since)
    return rules.advice("file", language);
  const std::string cause{cause_shown_by(reproduction)};
  return cause.empty() ? "" : rules.advice(cause, language);
}

void add_diagnoses(Findings& findings, source::SourceTree* tree, source::Locator* locator,
                   const Rulebook* rules, std::size_t costliest) {
  if (std::ranges::none_of(findings.judgement.verdicts, is_diagnosable)) return;
  std::optional<Codebase> codebase;
  if (tree != nullptr) codebase.emplace(*tree, *locator);
  const Rulebook& rulebook = rules != nullptr ? *rules : Rulebook::built_in();
  Diagnoser diagnoser{findings.history, findings.judgement, codebase ? &*codebase : nullptr,
                      rulebook};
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
    TestNotes& notes = findings.notes[test];
    if (notes.reproduction) {
      const Verdict& verdict =
          *std::ranges::find(findings.judgement.verdicts, test, &Verdict::test);
      take_experiment(diagnosis, *notes.reproduction, diagnoser.case_of(verdict).language,
                      rulebook);
    }
    notes.diagnosis = std::move(diagnosis);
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
    if (findings.notes[test].diagnosis->shown) continue;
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
