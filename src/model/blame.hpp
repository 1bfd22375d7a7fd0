#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/verdict.hpp"

namespace flaky {

enum class Blame : std::uint8_t { new_failure, flaky, base, mass };

/// The finding behind a blame.
enum class BlameGround : std::uint8_t {
  // new_failure
  no_known_flake,
  unknown_error,
  other_variant,
  unproven,
  test_edited,
  beyond_known_rate,
  // flaky
  known_flake,
  // base
  failing_on_base,
  // mass
  shared_error,
};

/// One failure of the current run. It stands alone, so that one matrix leg can show another's.
struct BlamedFailure {
  std::string test;
  std::string variant;
  Blame blame = Blame::new_failure;
  BlameGround ground = BlameGround::no_known_flake;
  std::string signature;
  std::string message;
  /// The test's flake rate before this change.
  FailureRate rate;
  /// Tests sharing the error, failures running on the base branch, or this change's failures.
  std::uint32_t count = 0;
  /// The change edits the test's own lines.
  bool edited = false;
  /// The test keeps failing, on this change or its base, beyond what its flake rate explains.
  bool persistent = false;
  /// It is on the base branch's quarantine list.
  bool quarantined = false;
  /// The newest few runs that back the blame.
  std::vector<RunInfo> evidence;
  /// Relative to the repository's root; empty where the test was not found.
  std::string file;
  std::uint32_t line = 0;
  /// The diagnosed cause of a known flake; may be empty.
  std::string cause;
};

std::string_view name_of(Blame blame);
std::string_view name_of(BlameGround ground);

}  // namespace flaky
