#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/enum_names.hpp"
#include "model/test_set.hpp"

namespace flaky {

inline constexpr std::string_view kUnknownCause = "unknown";
/// The labels that classify a test or a report as flaky or not.
inline constexpr std::string_view kFlakyLabel = "flaky";
inline constexpr std::string_view kNotFlakyLabel = "not-flaky";

struct CauseEvidence {
  /// `experiment`, `message`, `source`, `history` or `model`.
  std::string kind;
  std::string text;
  /// Relative to the repository's root; empty unless the evidence is a line of source.
  std::string file;
  unsigned line = 0;
  /// The last part of `text`, if that part is verbatim code or error text.
  std::string quoted;
};

/// The kind of the strongest evidence for a cause.
enum class CauseBasis : std::uint8_t { unknown, experiment, message, source, history, model };

/// As `CauseEvidence::kind`.
constexpr auto names_of(CauseBasis) {
  return std::array{"unknown", "experiment", "message", "source", "history", "model"};
}

/// Why a test flakes. All of it is plain text.
struct Diagnosis {
  /// One of the causes in docs/causes.md.
  std::string cause{kUnknownCause};
  std::vector<CauseEvidence> evidence;
  /// The kind of fix that usually works, in the test's language.
  std::string advice;
  /// A fix from a model that passed our checks, as a unified diff; usually empty.
  std::string suggested_diff;
  /// An experiment showed the cause, so no guess may replace it.
  bool shown = false;

  [[nodiscard]] CauseBasis basis() const {
    if (shown) return CauseBasis::experiment;
    if (cause == kUnknownCause || evidence.empty()) return CauseBasis::unknown;
    // The strongest sign comes first.
    return value_named<CauseBasis>(evidence.front().kind).value_or(CauseBasis::unknown);
  }
};

/// The most common answer among a model's samples.
struct ModelOpinion {
  /// A cause or, for risk, `kFlakyLabel` or `kNotFlakyLabel`.
  std::string answer;
  /// One clean line; may be empty.
  std::string reason;
  int agreeing = 0;
  int samples = 0;

  [[nodiscard]] bool has_majority() const { return 2 * agreeing > samples; }
};

/// How likely a test with no history is to flake. It is advice, not a verdict.
struct RiskRating {
  std::string test;
  std::string file;
  std::uint32_t line = 0;
  /// From 0 to 1: a score by the rules, or the share of a model's answers that say flaky.
  double risk = 0;
  bool risky = false;
  /// The likeliest cause, with the signs of risk as its evidence.
  Diagnosis diagnosis;
  std::optional<ModelOpinion> opinion;
};

/// How often `--verify`'s command failed before and after a fix.
struct Verification {
  int runs = 0;
  int failed_before = 0;
  /// Absent where there was no fix to try.
  std::optional<int> failed_after;
};

/// What `diagnose` knows of a test beyond its notes.
struct DiagnosisDetail {
  std::optional<ModelOpinion> opinion;
  std::optional<Verification> verification;
};
using DiagnosisDetails = std::map<TestIndex, DiagnosisDetail>;

}  // namespace flaky
