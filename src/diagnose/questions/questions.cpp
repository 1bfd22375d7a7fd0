#include "diagnose/questions/questions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diagnose/causes.hpp"
#include "diagnose/embedded.hpp"
#include "support/secrets.hpp"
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

/// The unit's source, including the indentation of its first line.
std::string source_of(const ContextPart& part) {
  const std::string_view file = part.file->syntax.text();
  source::Span span = part.unit->node.span();
  while (span.begin > 0 && (file[span.begin - 1] == ' ' || file[span.begin - 1] == '\t')) {
    --span.begin;
  }
  return std::string{span.of(file)};
}

/// One statement per line, since a data set's own layout and comments can leak its labels.
std::string canonical_source_of(const ContextPart& part) {
  std::string text;
  for (const Statement& statement : part.unit->statements()) {
    text.append(std::min<std::size_t>(statement.depth, 20) * 2, ' ').append(statement.text) += '\n';
  }
  return std::string{trim(text)};
}

std::string masked_within(std::string_view text, std::size_t max_bytes) {
  return flaky::truncate(redact(clean_text(text)), std::max<std::size_t>(max_bytes, 16));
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
  std::string material = failure_material(known, known.code.empty() ? max_bytes : max_bytes / 3);
  material +=
      code_material(known.code, std::max(max_bytes, material.size() + 100) - material.size());
  const llm::Question question{
      .messages = {{"system", prompt_named("cause.txt") + describe_causes()}, {"user", material}},
      .properties = {{"reason", json::object{{"type", "string"}}},
                     {"cause", {{"type", "string"}, {"enum", json_list(causes(), &Cause::name)}}}},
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

std::string code_material(const CodeContext& code, std::size_t max_bytes) {
  constexpr std::size_t kTagBytes = 32;
  std::string material;
  for (const ContextPart& part : code) {
    const std::string& path = part.file->path;
    std::string text = path.empty() ? canonical_source_of(part)
                                    : fmt::format("file: {}\n{}", path, source_of(part));
    if (material.empty()) {
      material = llm::quoted_material("test-code", masked_within(text, max_bytes - kTagBytes));
    } else if (material.size() + text.size() + kTagBytes <= max_bytes) {
      material += llm::quoted_material("related-code", text);
    }
  }
  return material;
}

std::string failure_material(const Case& known, std::size_t max_bytes) {
  std::string material =
      known.test.empty() ? "" : llm::quoted_material("test-id", masked_within(known.test, 200));
  for (const HistorySign& sign : known.history) {
    if (material.size() + sign.detail.size() < max_bytes / 2) {
      material += llm::quoted_material("history", fmt::format("{}: {}", sign.signal, sign.detail));
    }
  }
  for (const Failure& failure : known.failures) {
    const std::size_t left = max_bytes - std::min(max_bytes, material.size());
    if (left < 80) break;
    const std::size_t allowed = &failure == &known.failures.back() ? left - 24 : left * 2 / 3;
    material += llm::quoted_material(
        "failure", masked_within(trim(failure.message + "\n" + failure.trace), allowed));
  }
  return material;
}

std::string lasting_identity(const Case& known) {
  std::vector<std::string> parts;
  for (const ContextPart& part : known.code) {
    std::string& text = parts.emplace_back();
    for (const Statement& statement : part.unit->statements()) text += statement.text + '\n';
  }
  // Sort the parts, since their order depends on which line failed.
  std::ranges::sort(parts);
  for (const Failure& failure : known.failures) {
    if (known.test.empty()) parts.push_back(failure.message + failure.trace);
  }
  const std::string_view message =
      known.failures.empty() ? std::string_view{} : known.failures[0].message;
  parts.emplace_back(message.substr(0, message.find_first_of(": \n")));
  return known.test + '\n' + join(parts, "\n");
}

}  // namespace flaky::diagnose
