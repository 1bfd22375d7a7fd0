#include "diagnose/findings.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <set>

#include "diagnose/causes.hpp"
#include "diagnose/code/context.hpp"
#include "diagnose/weigh.hpp"
#include "support/diff.hpp"
#include "support/parallel.hpp"
#include "support/progress.hpp"
#include "support/ranges.hpp"

namespace flaky::diagnose {
namespace {

constexpr std::size_t kMostFailuresWeighed = 3;

std::string_view language_by_clues(const Test& test, const std::vector<Frame>& frames) {
  const auto by_runner = source::language_run_by(test.runner);
  // The JVM's runners also run other languages.
  if (by_runner && by_runner != source::Language::java) return rule_language(*by_runner);
  auto language = source::language_of(test.file);
  if (!language && !frames.empty()) language = source::language_of(frames[0].path);
  if (!language) language = by_runner;
  return language ? rule_language(*language) : "";
}

bool is_diagnosable(const Verdict& verdict) {
  return verdict.status == Status::flaky || verdict.status == Status::recovered;
}

/// Whether the cause is outside any one test, and so can fail several at once.
bool strikes_many(std::string_view cause) {
  return cause == "network" || cause == "resource" || cause == "environment" || cause == "clock";
}

/// Gathers what a history and a repository know of each flaky test, and weighs it offline.
class Diagnoser {
 public:
  /// The arguments must outlive this object. `codebase` may be null.
  Diagnoser(const History& history, const Judgement& judgement, Codebase* codebase,
            const Rulebook& rules)
      : history_{history},
        judgement_{judgement},
        codebase_{codebase},
        rules_{rules},
        signs_{history, judgement} {}

  /// The result is valid as long as this object.
  Case case_of(const Verdict& verdict) { return case_of(verdict, signs_.of(verdict)); }

  /// Diagnoses each wanted test that is flaky or recovered.
  std::map<TestIndex, Diagnosis> diagnose_all(const std::function<bool(const Verdict&)>& wanted) {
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
    parallel_for(chosen.size(), core_count(), [&](std::size_t at, std::size_t /*worker*/) {
      signs[at] = signs_.of(*chosen[at]);
    });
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

 private:
  Case case_of(const Verdict& verdict, std::vector<HistorySign> signs) {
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

  [[nodiscard]] std::vector<Failure> failures_of(const Verdict& verdict) const {
    // Values in a message can split one kind of failure over many signatures, so shares are taken
    // among the commonest few.
    const auto commonest = first_few(verdict.signatures, kMostFailuresWeighed);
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

  const History& history_;
  const Judgement& judgement_;
  Codebase* codebase_;
  const Rulebook& rules_;
  HistorySigns signs_;
  std::vector<std::unique_ptr<Snippet>> quoted_;
};

void give_causes_to_known_flakes(Findings& findings) {
  if (!findings.current) return;
  std::map<std::string_view, const Diagnosis*> causes;
  for (const auto& [test, notes] : findings.notes) {
    if (notes.diagnosis) causes[findings.history.tests[test].id] = &*notes.diagnosis;
  }
  for (JudgedFailure& failure : findings.current->failures) {
    const auto known = causes.find(failure.test);
    if (failure.blame() != Blame::flaky || known == causes.end()) continue;
    failure.notes.cause = known->second->cause;
    failure.notes.cause_basis = known->second->basis();
  }
}

/// An experiment's result outranks a guess, whose evidence is kept only if it agrees.
void take_experiment(Diagnosis& diagnosis, const Reproduction& reproduction,
                     std::string_view language, const Rulebook& rules) {
  const std::string cause{cause_shown_by(reproduction)};
  const bool fails_by_itself = reproduction.confirmed && cause.empty() &&
                               reproduction.condition.company == Company::alone &&
                               reproduction.course == Reproduction::Course::flaky;
  if (fails_by_itself && diagnosis.cause == "order-dependency") diagnosis = {};
  // Once a failure is reproducible, a guess from the code would only mislead.
  if (reproduction.confirmed && cause.empty() && diagnosis.basis() == CauseBasis::source)
    diagnosis = {};
  if (cause.empty()) return;
  if (diagnosis.cause != cause) diagnosis = {.cause = cause};
  diagnosis.advice = advice_for(reproduction, language, rules);
  diagnosis.shown = true;
}

}  // namespace

std::string advice_for(const Reproduction& reproduction, std::string_view language,
                       const Rulebook& rules) {
  if (reproduction.by_import) return rules.advice("polluted-on-import", language);
  if (!reproduction.polluters.empty() || reproduction.condition.factor == Factor::twice)
    return rules.advice("polluted", language);
  if (!reproduction.needs.empty()) return rules.advice("needs-another-test", language);
  if (reproduction.course == Reproduction::Course::ever_since)
    return rules.advice("file", language);
  const std::string cause{cause_shown_by(reproduction)};
  return cause.empty() ? "" : rules.advice(cause, language);
}

std::vector<ShownCause> causes_shown_only_by_experiments(const Findings& findings,
                                                         const Rulebook* rules) {
  std::set<std::string_view> diagnosed;
  for (const auto& [test, notes] : findings.notes) {
    if (notes.diagnosis) diagnosed.insert(findings.history.tests[test].id);
  }
  std::vector<ShownCause> shown;
  for (const auto& [id, reproduction] : findings.experiments.reproductions) {
    if (reproduction.confirmed && !diagnosed.contains(id))
      shown.push_back({reproduction, advice_for(reproduction, "",
                                                rules != nullptr ? *rules : Rulebook::built_in())});
  }
  return shown;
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
    for (const JudgedFailure& failure : findings.current->failures) {
      if (failure.blame() == Blame::flaky) failing.insert(failure.test);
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

RiskRating rate(CodeContext code, const RatingSettings& settings, const Rulebook& rules,
                llm::Chat* chat) {
  if (!settings.with_context) code.resize(1);
  const std::string_view language = rule_language(code[0].file->syntax.language());
  const Case known{.language = language, .code = std::move(code)};
  const Scorecard card = weigh(known, rules);
  RiskRating rating{.risk = std::round(100 * card.risk()) / 100,
                    .diagnosis = diagnosis_from(card.conclusion(), known.language, rules)};
  rating.risky = rating.risk >= settings.threshold;
  rating.diagnosis.evidence = card.risky_signs();
  if (chat != nullptr) {
    rating.opinion = ask_for_risk(*chat, known.code, settings.prompt, settings.max_bytes);
  }
  if (const auto& opinion = rating.opinion) {
    rating.diagnosis.evidence.insert(rating.diagnosis.evidence.begin(), evidence_from(*opinion));
    if (!opinion->has_majority()) return rating;
    rating.risky = opinion->answer == kFlakyLabel;
    const double agreement = 1.0 * opinion->agreeing / opinion->samples;
    rating.risk = std::round(100 * (rating.risky ? agreement : 1 - agreement)) / 100;
  }
  return rating;
}

std::optional<RiskRating> rate(const source::Definition& definition, Codebase& codebase,
                               const RatingSettings& settings, const Rulebook& rules,
                               llm::Chat* chat) {
  const CodeFile* file = codebase.file(definition.path);
  const CodeUnit* unit = file != nullptr ? file->unit_of(definition) : nullptr;
  if (unit == nullptr) return std::nullopt;
  RiskRating rating =
      rate(context_of(*file, *unit, {}, settings.with_context ? &codebase : nullptr), settings,
           rules, chat);
  rating.test = definition.as_test().id;
  rating.file = definition.path;
  rating.line = definition.line;
  return rating;
}

std::vector<RiskRating> rate_all(std::span<const source::Definition> tests, Codebase& codebase,
                                 const RatingSettings& settings, const Rulebook& rules,
                                 llm::Chat* chat) {
  std::vector<RiskRating> ratings;
  Progress progress{"Rating tests"};
  for (const source::Definition& test : tests) {
    progress.show(ratings.size(), tests.size());
    if (auto rating = rate(test, codebase, settings, rules, chat)) {
      ratings.push_back(std::move(*rating));
    }
  }
  std::ranges::stable_sort(ratings, std::greater{}, &RiskRating::risk);
  return ratings;
}

}  // namespace flaky::diagnose
