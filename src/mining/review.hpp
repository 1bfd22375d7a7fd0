#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "llm/chat.hpp"
#include "mining/issue_tracker.hpp"
#include "mining/mined.hpp"

namespace flaky::mining {

/// What to show beside the diff.
enum class FixContext : std::uint8_t { diff_only, methods, files };

/// What a pull request changed in its first few files, tests first. One request, and one for each
/// file unless `diff_only`.
std::string code_of_fix(IssueTracker& tracker, std::int64_t pull_request, FixContext context);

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

/// Asks whether a report is about flakiness, and its cause, sending at most `context_bytes`.
/// Returns nullopt if the model's answers have no majority.
std::optional<Opinion> ask_about_report(llm::Chat& chat, const Report& report,
                                        const Background& background, std::size_t context_bytes);

struct ReviewSettings {
  /// How many reports the model classifies.
  std::size_t candidates = 20;
  bool with_comments = true;
  /// What the model is shown of the fixing pull request, if anything.
  std::optional<FixContext> fix = FixContext::methods;
  /// The limit on the tracker's total requests, earlier ones included.
  std::uint64_t max_requests = 500;
};

/// Has a chat model classify the best candidates. `tracker` is null for an export, which has no
/// code.
void review_candidates(std::span<Mined> ranked, llm::Session& model, IssueTracker* tracker,
                       const ReviewSettings& settings);

}  // namespace flaky::mining
