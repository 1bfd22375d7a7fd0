#include <array>

#include "model/blame.hpp"
#include "model/verdict.hpp"

namespace flaky {

std::string_view name_of(Status status) {
  constexpr std::array names{"healthy", "flaky", "broken", "recovered"};
  return names.at(static_cast<std::size_t>(status));
}

std::string_view name_of(ReasonKind kind) {
  constexpr std::array names{"flip-window",           "same-commit",       "passed-on-retry",
                             "in-experiments",        "recurring-failure", "pull-request-change",
                             "default-branch-broken", "mass-failure",      "failing-streak",
                             "counted-once"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(Blame blame) {
  constexpr std::array names{"new", "flaky", "base", "mass"};
  return names.at(static_cast<std::size_t>(blame));
}

std::string_view name_of(BlameGround ground) {
  constexpr std::array names{
      "no-known-flake", "unknown-error",       "other-variant",   "unproven",
      "test-edited",    "beyond-known-rate",   "too-many-flakes", "too-little-history",
      "no-error",       "beside-new-failures", "known-flake",     "failing-on-base",
      "shared-error",   "new-flake",           "keeps-failing",   "fails-after-other-tests",
      "made-flakier",   "adds-flaky-test",     "out-of-budget",   "not-run-again",
      "unread-history"};
  return names.at(static_cast<std::size_t>(ground));
}

std::string_view name_of(AttemptScope scope) {
  constexpr std::array names{"first", "alone", "neighbours", "context", "repeat"};
  return names.at(static_cast<std::size_t>(scope));
}

}  // namespace flaky
