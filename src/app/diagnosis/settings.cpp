#include "app/diagnosis/settings.hpp"

#include <fmt/format.h>

#include "support/files.hpp"

namespace flaky::app {

OptionList cause_rule_options() {
  return {{.name = "rules",
           .value = "FILE",
           .help = "More rules for causes, in TOML; see docs/causes.md.",
           .repeatable = true}};
}

std::unique_ptr<diagnose::Rulebook> read_cause_rules(const Options& options) {
  std::vector<diagnose::RuleFile> files;
  for (const std::string& path : options.list("rules")) files.push_back({path, read_file(path)});
  return std::make_unique<diagnose::Rulebook>(files);
}

OptionList rating_options() {
  return {
      {"risk-threshold", "X", fmt::to_string(diagnose::RatingSettings{}.threshold),
       "The least risk, from 0 to 1, that the rules call risky."},
      {"context",
       "CONTEXT",
       "code",
       "Also read the fixtures, helpers and code that a test uses, or the test alone.",
       {"code", "none"}},
      {"prompt",
       "PROMPT",
       "few-shot",
       "How to ask a model whether a test is flaky.",
       {"zero-shot", "reasoning", "few-shot"}},
  };
}

diagnose::RatingSettings read_rating_settings(const Options& options, const llm::Session* model) {
  using diagnose::RiskPrompt;
  const std::string prompt = options.text("prompt");
  return {.threshold = options.number("risk-threshold", 0, 1),
          .with_context = options.text("context") == "code",
          .prompt = prompt == "few-shot"
                        ? RiskPrompt::few_shot
                        : (prompt == "reasoning" ? RiskPrompt::reasoning : RiskPrompt::zero_shot),
          .max_bytes = model != nullptr ? model->context_bytes() : 0};
}

}  // namespace flaky::app
