#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "diagnose/weigh.hpp"
#include "llm/chat.hpp"
#include "model/diagnosis.hpp"
#include "source/source_tree.hpp"

namespace flaky::diagnose {

/// The three prompts of Berndt et al., "Can We Classify Flaky Tests Using Only Test Code?".
enum class RiskPrompt : std::uint8_t { zero_shot, reasoning, few_shot };

/// `max_bytes` bounds the users' text in the question.
std::optional<ModelOpinion> ask_for_cause(llm::Chat& chat, const Case& known,
                                          std::size_t max_bytes);
std::optional<ModelOpinion> ask_for_risk(llm::Chat& chat, const CodeContext& code,
                                         RiskPrompt prompt, std::size_t max_bytes);

/// "2 of 3 answers from the model say timing: ..."
CauseEvidence evidence_from(const ModelOpinion& opinion);

/// A majority for a cause replaces the offline cause. Any opinion is shown as evidence.
void take_opinion(Diagnosis& diagnosis, const ModelOpinion& opinion, std::string_view language,
                  const Rulebook& rules);

/// The text of data/prompts/`name`.
std::string prompt_named(std::string_view name);

// The parts of a prompt that hold users' text: quoted, with secrets masked, and within a budget.

/// Whole functions, closest first, as many as fit. Only the test itself is ever truncated.
std::string code_material(const CodeContext& code, std::size_t max_bytes);
/// The test's id, its failures and the patterns in its history.
std::string failure_material(const Case& known, std::size_t max_bytes);

/// A cache key for the model's answer, stable while the code and the kind of error are unchanged.
std::string lasting_identity(const Case& known);

struct FixRequest {
  const Case& known;
  const Diagnosis& diagnosis;
  /// How a similar flake was fixed before, as plain text; may be empty.
  std::string earlier_fix;
  std::size_t max_bytes = 0;
  /// What running the test has shown, as plain text. If set, the fix must not change any assertion.
  std::string experiment;
};

/// Returns edits that apply to the files shown to the model, parse, and pass `objection_to_fix`.
/// Empty if a few attempts give none. Nothing is written.
std::vector<source::FileEdit> ask_for_fix(llm::Chat& chat, const FixRequest& request);

/// Why `after` is not an acceptable fix of `before`, worded for the model. Empty if it is.
std::string objection_to_fix(const CodeFile& before, const std::string& after,
                             bool keeps_assertions = false);

}  // namespace flaky::diagnose
