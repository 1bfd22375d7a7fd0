#pragma once

#include <cstdint>
#include <string>

#include "quarantine/evidence.hpp"

namespace flaky::quarantine {

/// Whether retrying a test is likely to get it through.
struct RetryOutlook {
  enum class Answer : std::uint8_t { unknown, likely, unlikely };
  enum class Ground : std::uint8_t { none, past_retries, cause, passed_in_new_job };

  Answer answer = Answer::unknown;
  Ground ground = Ground::none;
  /// Runs in which it was retried, and those of them in which it then passed.
  std::uint32_t retried = 0;
  std::uint32_t rescued = 0;
  std::string cause;
};

RetryOutlook retry_outlook(const Evidence& evidence, TestIndex test);

}  // namespace flaky::quarantine
