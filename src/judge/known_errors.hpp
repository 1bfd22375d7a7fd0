#pragma once

#include <span>
#include <string>
#include <vector>

#include "judge/likeness.hpp"
#include "judge/records.hpp"
#include "model/error_detail.hpp"

namespace flaky::judge {

/// A test's failure in the run being judged.
struct FailureErrors {
  std::string_view signature;
  /// None where the run was stored without them.
  std::vector<ErrorDetail> details;

  [[nodiscard]] bool says_nothing() const;
};

struct FailureMatch {
  /// That of its least known error.
  Likeness likeness = Likeness::different;
  /// The earlier failures that it was found to be like.
  std::vector<Trouble> alike;
  /// Some earlier failure has its signature, and the details to show that it is another.
  bool only_looks_alike = false;
  /// Of its least known error.
  std::string text;
  Difference difference;
};

/// Holds each of a failure's errors against the test's `earlier` failures. Those that were stored
/// without details match by signature, until three with details can speak for it.
FailureMatch match_failure(const FailureErrors& failure, std::span<const Trouble> earlier,
                           TestIndex test, const Records& records);

}  // namespace flaky::judge
