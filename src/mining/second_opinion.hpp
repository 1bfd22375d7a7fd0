#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "llm/chat.hpp"
#include "mining/report.hpp"

namespace flaky::mining {

/// What a model is shown beside a report's title and description.
struct Background {
  std::vector<std::string> comments;
  /// From the fixing pull request.
  std::string code;
};

struct Opinion {
  bool flaky = false;
  std::string cause;
};

/// Asks whether a report is about flakiness, and of which cause, showing at most `context_bytes`.
/// Nothing where no majority of the model's answers agrees.
std::optional<Opinion> ask_about_report(llm::Chat& chat, const Report& report,
                                        const Background& background, std::size_t context_bytes);

}  // namespace flaky::mining
