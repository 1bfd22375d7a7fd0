#include "execute/round.hpp"

#include <algorithm>

#include "support/redact.hpp"
#include "support/text.hpp"

namespace flaky::execute {

bool Round::has_failure() const {
  return std::ranges::find(results, Outcome::failed, &TestResult::outcome) != results.end();
}

void Round::fail(objection::RoundFault::Kind kind, std::string_view detail) {
  constexpr std::size_t kDetailBytes = 300;
  if (!fault) fault = {kind, truncate(trim(clean_line(redact(clean_text(detail)))), kDetailBytes)};
}

}  // namespace flaky::execute
