#include "diagnose/questions/questions.hpp"

#include <fmt/format.h>

#include "diagnose/causes.hpp"
#include "diagnose/embedded.hpp"
#include "diagnose/questions/material.hpp"
#include "support/redact.hpp"
#include "support/text.hpp"

namespace flaky::diagnose {
namespace {

ModelOpinion opinion_from(const llm::Vote& vote, std::string answer,
                          std::string_view reason_property) {
  const std::string reason = clean_line(redact(trim(json_text(vote.answer, reason_property))));
  return {std::move(answer), flaky::truncate(reason, 400), vote.agreeing, vote.samples};
}

void add_worked_examples(std::vector<llm::ChatMessage>& messages) {
  static const json::value examples =
      parse_json(prompt_named("risk_examples.json"), "risk_examples.json");
  for (const json::value& example : examples.as_array()) {
    messages.push_back({"user", llm::quoted_material("test-code", json_text(example, "code"))});
    messages.push_back(
        {"assistant", json::serialize(json::object{{"reasoning", json_at(example, "reasoning")},
                                                   {"flaky", json_at(example, "flaky")}})});
  }
}

}  // namespace

std::string prompt_named(std::string_view name) {
  return std::string{embedded_files().at(fmt::format("prompts/{}", name))};
}

CauseEvidence evidence_from(const ModelOpinion& opinion) {
  const auto& [answer, reason, agreeing, samples] = opinion;
  return {"model",
          fmt::format("{} of {} from the model {} {}{}{}", agreeing,
                      count_of(static_cast<std::uint64_t>(samples), "answer"),
                      agreeing == 1 ? "says" : "say", answer, reason.empty() ? "" : ": ", reason)};
}

std::optional<ModelOpinion> ask_for_cause(llm::Chat& chat, const Case& known,
                                          std::size_t max_bytes) {
  json::array names;
  for (const Cause& cause : causes()) names.emplace_back(cause.name);
  std::string material = failure_material(known, known.code.empty() ? max_bytes : max_bytes / 3);
  material +=
      code_material(known.code, std::max(max_bytes, material.size() + 100) - material.size());
  const llm::Question question{
      .messages = {{"system", prompt_named("cause.txt") + describe_causes()}, {"user", material}},
      .properties = {{"reason", json::object{{"type", "string"}}},
                     {"cause", {{"type", "string"}, {"enum", std::move(names)}}}},
      .identity = lasting_identity(known)};
  const auto vote = chat.vote(question, "cause");
  if (!vote) return std::nullopt;
  return opinion_from(*vote, json_text(vote->answer, "cause"), "reason");
}

std::optional<ModelOpinion> ask_for_risk(llm::Chat& chat, const CodeContext& code,
                                         RiskPrompt prompt, std::size_t max_bytes) {
  llm::Question question{.messages = {{"system", prompt_named("risk.txt")}}};
  if (prompt != RiskPrompt::zero_shot) {
    question.messages[0].content += prompt_named("risk_reasoning.txt");
    question.properties["reasoning"] = json::object{{"type", "string"}};
  }
  question.properties["flaky"] = {{"type", "integer"}, {"enum", json::array{0, 1}}};
  if (prompt == RiskPrompt::few_shot) add_worked_examples(question.messages);
  question.messages.push_back({"user", code_material(code, max_bytes)});
  const auto vote = chat.vote(question, "flaky");
  if (!vote) return std::nullopt;
  const bool flaky = json_integer(vote->answer, "flaky") == 1;
  return opinion_from(*vote, std::string{flaky ? kFlakyLabel : kNotFlakyLabel}, "reasoning");
}

void take_opinion(Diagnosis& diagnosis, const ModelOpinion& opinion, std::string_view language,
                  const Rulebook& rules) {
  if (!opinion.has_majority() || opinion.answer == kUnknownCause) {
    diagnosis.evidence.push_back(evidence_from(opinion));
    return;
  }
  if (opinion.answer != diagnosis.cause) {
    // The reader should see that the rules disagree, and on what grounds.
    diagnosis.evidence.resize(std::min<std::size_t>(diagnosis.evidence.size(), 1));
    for (CauseEvidence& evidence : diagnosis.evidence) {
      evidence.text = fmt::format("The rules say {} instead. {}", diagnosis.cause, evidence.text);
    }
    diagnosis.cause = opinion.answer;
    diagnosis.advice = rules.advice(opinion.answer, language);
  }
  diagnosis.evidence.insert(diagnosis.evidence.begin(), evidence_from(opinion));
}

}  // namespace flaky::diagnose
