#include "app/action/advising.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/action/changes.hpp"
#include "app/collect/provenance.hpp"
#include "app/diagnosis/causes.hpp"
#include "diagnose/risk.hpp"
#include "github/artifacts.hpp"
#include "reports/archive.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {
namespace advising {

constexpr std::string_view kAnswersArtifact = "flaky-detector-answers";
constexpr std::uint64_t kMostAnswerBytes = 64 * kMegabyte;
constexpr Days kAnswersLife{90};
constexpr std::size_t kMostCopiesTried = 3;

std::string only_file_in(const std::string& bytes) {
  if (!bytes.starts_with("PK")) return bytes;
  reports::Archive zip{bytes, nullptr};
  reports::ArchiveBudget spent;
  const auto entries = zip.list({.archive_bytes = kMostAnswerBytes}, spent);
  std::string text;
  if (!entries.empty()) zip.read(entries.front(), kMostAnswerBytes, text);
  return text;
}

/// Any run can upload an artifact of this name, so only the default branch's are believed.
void recall_answers(const Step& step, ModelSession& model) {
  auto list = github::ArtifactList::named(step.client(), kAnswersArtifact);
  list.read_page();
  collect::RunDirectory runs{step.client(), step.event.repository_url(), step.event.default_branch};
  std::vector<github::Artifact> copies = list.items();
  std::erase_if(copies, [&](const github::Artifact& copy) {
    return copy.expired || copy.name != kAnswersArtifact || copy.fork == true ||
           (!copy.branch.empty() && copy.branch != step.event.default_branch);
  });
  std::ranges::sort(copies, github::newer);
  copies.resize(std::min(copies.size(), kMostCopiesTried));
  for (const github::Artifact& copy : copies) {
    if (runs.trace({.artifact = copy}).standing != collect::Standing::whole_history) continue;
    if (const auto bytes = github::download_artifact(step.client(), copy.id, kMostAnswerBytes)) {
      model.memory() = llm::AnswerMemory{only_file_in(*bytes), kAnswersArtifact};
      return;
    }
  }
}

/// The weekly job renews the artifact even when nothing changed, so that it never expires.
void keep_answers(const Step& step, ModelSession& model) {
  const llm::AnswerMemory& memory = model.memory();
  if (!step.event.trusted || memory.empty() || !(memory.changed() || step.keeps_quarantine()))
    return;
  upload_file(step.client(), step.event, step.context.environment, step.context.now,
              kAnswersArtifact, "answers.json", memory.stored(), kAnswersLife);
}

/// A change's runs cannot store answers, so they ask only about what their author will look up.
bool is_wanted(const Step& step, const Findings& findings, const Test& test) {
  if (step.event.trusted || step.keeps_quarantine()) return true;
  return findings.current &&
         std::ranges::find(findings.current->failures, test.id, &BlamedFailure::test) !=
             findings.current->failures.end();
}

std::vector<RiskyTest> risky_additions(Step& step) {
  source::Locator locator{step.checkout, step.inputs.text("tests-root")};
  diagnose::Codebase codebase{step.checkout, locator};
  const diagnose::RatingSettings settings{.max_bytes =
                                              step.model ? step.model->context_bytes() : 0};
  const std::vector<std::string> test_files = locator.test_files();
  std::vector<RiskyTest> risky;
  for (const auto& [path, changed] : read_changes(step.client(), step.event, step.checkout)) {
    if (std::ranges::find(test_files, path) == test_files.end()) continue;
    for (const source::Definition& test : locator.tests_in(path)) {
      if (std::ranges::find(changed.lines, test.line) == changed.lines.end()) continue;
      auto rating = diagnose::rate(test, codebase, settings, diagnose::Rulebook::built_in(),
                                   step.model ? &step.model->chat() : nullptr);
      if (!rating || !rating->risky) continue;
      risky.push_back({rating->test, rating->file, rating->line, std::move(rating->diagnosis)});
    }
  }
  return risky;
}

}  // namespace advising
}  // namespace

OptionList advice_inputs() {
  return concat({model_options(),
                 {{"llm-api-key", "KEY", "", "The model server's key; else OPENAI_API_KEY."},
                  {"llm-fixes", "", "true",
                   "Show the model's suggested fixes in the quarantine pull request."},
                  {"risky-tests", "", "false",
                   "Note in the comment the tests that a pull request adds and that look likely to "
                   "flake."}}});
}

void advise_step(Step& step, Findings& findings,
                 const std::function<std::string(TestIndex)>& earlier_fix) {
  const auto attempt = [&](std::string_view what, const auto& work) {
    try {
      work();
    } catch (const Error& error) {
      findings.warnings.push_back({.message = fmt::format("{} {}", what, error.what())});
    }
  };
  if (step.model && step.event.fork) {
    log::info("No model is asked about a fork's run.");
    step.model.reset();
  }
  const auto wanted = [&](const Test& test) { return advising::is_wanted(step, findings, test); };
  const bool asks =
      step.model && std::ranges::any_of(findings.judgement.verdicts, [&](auto& one) {
        return one.status == Status::flaky && wanted(findings.history.tests[one.test]);
      });
  if (asks) {
    attempt("The model's earlier answers could not be read.",
            [&] { advising::recall_answers(step, *step.model); });
    attempt("The model was not asked about every test.", [&] {
      add_model_advice(findings, *step.model,
                       {.tree = &step.checkout,
                        .tests_root = step.inputs.text("tests-root"),
                        .wanted = wanted,
                        .fixes = step.keeps_quarantine() && step.inputs.flag("llm-fixes"),
                        .earlier_fix = earlier_fix});
    });
    attempt("The model's answers were not stored.",
            [&] { advising::keep_answers(step, *step.model); });
  }
  if (step.inputs.flag("risky-tests") && step.event.subject.pull_request) {
    attempt("The added tests were not rated.",
            [&] { findings.risky_tests = advising::risky_additions(step); });
  }
  if (!step.model) return;
  for (std::string& problem : step.model->chat().problems()) {
    findings.warnings.push_back({.message = std::move(problem)});
  }
  log::info(count_of(static_cast<std::uint64_t>(step.model->endpoint().calls()), "request") +
            " went to the model.");
}

}  // namespace flaky::app
