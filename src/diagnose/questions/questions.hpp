#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "diagnose/weigh.hpp"
#include "llm/chat.hpp"

namespace flaky::diagnose {

/// What a model's samples came to.
struct Opinion {
  /// A cause or, for risk, `kFlakyLabel` or `kNotFlakyLabel`.
  std::string answer;
  /// One clean line; may be empty.
  std::string reason;
  int agreeing = 0;
  int samples = 0;

  [[nodiscard]] bool has_majority() const { return 2 * agreeing > samples; }
  /// "2 of 3 answers say timing: ..."
  [[nodiscard]] CauseEvidence as_evidence() const;
};

/// The three prompts of Berndt et al., "Can We Classify Flaky Tests Using Only Test Code?".
enum class RiskPrompt : std::uint8_t { zero_shot, reasoning, few_shot };

/// `max_bytes` bounds the users' text in the question.
std::optional<Opinion> ask_for_cause(llm::Chat& chat, const Case& known, std::size_t max_bytes);
std::optional<Opinion> ask_for_risk(llm::Chat& chat, const CodeContext& code, RiskPrompt prompt,
                                    std::size_t max_bytes);

/// A majority for a cause replaces the offline cause. Any opinion is shown as evidence.
void take_opinion(Diagnosis& diagnosis, const Opinion& opinion, std::string_view language,
                  const Rulebook& rules);

/// The text of data/prompts/`name`.
std::string prompt_named(std::string_view name);

}  // namespace flaky::diagnose
