#pragma once

#include <string>
#include <vector>

namespace flaky {

struct CauseEvidence {
  /// `message`, `source`, `history` or `model`.
  std::string kind;
  std::string text;
  /// Relative to the repository's root; empty unless the evidence is a line of source.
  std::string file;
  unsigned line = 0;
};

/// Why a test flakes. All of it is plain text.
struct Diagnosis {
  /// One of the causes in docs/causes.md.
  std::string cause = "unknown";
  std::vector<CauseEvidence> evidence;
  /// The kind of fix that usually works, in the test's language.
  std::string advice;
  /// A model's checked fix as a unified diff; usually empty.
  std::string suggested_diff;
};

}  // namespace flaky
