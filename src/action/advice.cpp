#include <algorithm>
#include <functional>

#include "action/step.hpp"
#include "collect/uploads.hpp"
#include "diagnose/code/codebase.hpp"
#include "diagnose/findings.hpp"
#include "diagnose/rules.hpp"
#include "llm/chat.hpp"
#include "settings/option_keys.hpp"
#include "source/locate.hpp"
#include "support/json_record.hpp"
#include "support/limits.hpp"
#include "support/log.hpp"
#include "support/or_warn.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::action {
namespace {

constexpr std::string_view kAnswersArtifact = "flaky-detector-answers";
constexpr std::uint64_t kMostAnswerBytes = 64 * kMegabyte;
constexpr Days kAnswersLife{90};

void recall_answers(const Step& step, llm::Session& model) {
  auto store = step.run_store();
  if (const auto text = collect::download_trusted_file(store, kAnswersArtifact, kMostAnswerBytes)) {
    model.memory() = llm::AnswerMemory{*text, kAnswersArtifact};
  }
}

/// The weekly job renews the artifact even when nothing changed, so that it never expires.
void keep_answers(const Step& step, llm::Session& model) {
  const llm::AnswerMemory& memory = model.memory();
  if (!step.event.trusted || memory.empty() || !(memory.changed() || step.keeps_quarantine()))
    return;
  auto store = step.run_store();
  collect::upload_file(store, kAnswersArtifact, "answers.json", memory.stored(), kAnswersLife);
}

/// A pull request's runs cannot store answers, so they ask the model only about failed tests.
bool is_wanted(const Step& step, const Findings& findings, const Test& test) {
  if (step.event.trusted || step.keeps_quarantine()) return true;
  return findings.current &&
         std::ranges::find(findings.current->failures, test.id, &FailedTest::test) !=
             findings.current->failures.end();
}

std::vector<RiskyTest> risky_additions(Step& step) {
  source::Locator locator{step.checkout, step.inputs[opt::kTestsRoot]};
  diagnose::Codebase codebase{step.checkout, locator};
  const diagnose::RatingSettings settings{.max_bytes =
                                              step.model ? step.model->context_bytes() : 0};
  const std::vector<std::string> test_files = locator.test_files();
  std::vector<RiskyTest> risky;
  for (const auto& [path, changed] : step.read_changes()) {
    if (!is_among(path, test_files)) continue;
    for (const source::Definition& test : locator.tests_in(path)) {
      if (!is_among(test.line, changed.lines)) continue;
      auto rating = diagnose::rate(test, codebase, settings, diagnose::Rulebook::built_in(),
                                   step.model ? &step.model->chat() : nullptr);
      if (!rating || !rating->risky) continue;
      risky.push_back({rating->test, rating->file, rating->line, std::move(rating->diagnosis)});
    }
  }
  return risky;
}

}  // namespace

void advise_step(Step& step, Findings& findings,
                 const std::function<std::string(TestIndex)>& earlier_fix) {
  if (step.model && step.event.fork) {
    log::info("No model is asked about a fork's run.");
    step.model.reset();
  }
  const auto wanted = [&](const Test& test) { return is_wanted(step, findings, test); };
  const bool asks =
      step.model && std::ranges::any_of(findings.judgement.verdicts, [&](auto& one) {
        return one.status == Status::flaky && wanted(findings.history.tests[one.test]);
      });
  if (asks) {
    or_warn(findings.warnings, "The model's earlier answers could not be read.",
            [&] { recall_answers(step, *step.model); });
    or_warn(findings.warnings, "The model was not asked about every test.", [&] {
      diagnose::add_model_advice(findings, *step.model,
                                 {.tree = &step.checkout,
                                  .tests_root = step.inputs[opt::kTestsRoot],
                                  .wanted = wanted,
                                  .fixes = step.keeps_quarantine() && step.inputs[opt::kLlmFixes],
                                  .earlier_fix = earlier_fix});
    });
    or_warn(findings.warnings, "The model's answers were not stored.",
            [&] { keep_answers(step, *step.model); });
  }
  if (step.inputs[opt::kRiskyTests] && step.event.subject.pull_request) {
    or_warn(findings.warnings, "The added tests were not rated.",
            [&] { findings.risky_tests = risky_additions(step); });
  }
  if (!step.model) return;
  for (std::string& problem : step.model->chat().problems()) {
    findings.warnings.push_back({.message = std::move(problem)});
  }
  log::info(count_of(static_cast<std::uint64_t>(step.model->endpoint().calls()), "request") +
            " went to the model.");
}

}  // namespace flaky::action
