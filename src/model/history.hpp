#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/run.hpp"
#include "model/test_set.hpp"
#include "model/time.hpp"

namespace flaky {

/// The evidence that two ids belong to one test.
enum class RenameGround : std::uint8_t { source, reports };

/// A test that was renamed or moved, as positions in a history's tests.
struct RenamedTest {
  TestIndex from = kNoTest;
  TestIndex to = kNoTest;
  RenameGround ground = RenameGround::source;
  /// The test's old and new file; empty if unknown.
  std::string from_file;
  std::string to_file;
};

/// A change of a test's id on the default branch, already applied to the history.
struct Rename {
  std::string from;
  /// The id after this rename, and the id after all later renames.
  std::string to;
  std::string now;
  RenameGround ground = RenameGround::source;
  /// The first run with the new id.
  std::string run;
  std::string commit;
  Timestamp at{};
};

/// One real failure that stands for its signature: redacted, cleaned and bounded.
struct FailureSample {
  /// The newest sample wins a merge.
  Timestamp seen_at{};
  /// The error's type and message.
  std::string message;
  std::string trace;
};

/// A test's result in one run.
struct Execution {
  RunIndex run = 0;
  Outcome outcome = Outcome::passed;
  /// Null for a skip or a clean pass.
  const Incident* incident = nullptr;
};

/// A set of runs, with the tables that their indices refer to.
struct History {
  std::vector<Test> tests;
  /// The distinct error types and messages, with their varying parts masked.
  std::vector<std::string> signatures;
  /// May lack a pair, as when one error failed hundreds of tests.
  std::map<std::pair<TestIndex, SignatureIndex>, FailureSample> samples;
  /// Oldest first, after `history::merge`.
  std::vector<Run> runs;
  /// Cells about a test, a signature or their sample. A cell may also refer to neither.
  NamedColumns named;

  /// Linear in the number of tests.
  [[nodiscard]] std::optional<TestIndex> find_test(std::string_view id) const;
  /// Oldest first; runs that lack the test are left out.
  [[nodiscard]] std::vector<Execution> executions_of(TestIndex test) const;
  /// The runs from `time` on.
  [[nodiscard]] std::span<const Run> runs_since(std::optional<Timestamp> time) const;
  /// The sample's message or, without a sample, the signature.
  [[nodiscard]] std::string_view message_of(TestIndex test, SignatureIndex signature) const;
};

/// Something that was left out or guessed while reading.
struct Warning {
  std::string file;
  std::string message;
  auto operator<=>(const Warning&) const = default;
};

}  // namespace flaky
