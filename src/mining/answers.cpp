#include "mining/answers.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/text.hpp"

namespace flaky::mining {
namespace {

bool speaks_of_flakiness(const std::string& label) {
  static const RE2 flaky{
      R"((?i)(^|[^a-z])(flak(e|es|e?y|iness)([^a-z0-9]|tests?|$)|intermittent|spurious|)"
      R"((unstable|random|racy).?(tests?|ci|fail))|tests?.?(unstable|instability))"};
  static const RE2 denied{R"((?i)(^|[^a-z])(not?|non|nix)[^a-z])"};
  return RE2::PartialMatch(label, flaky) && !RE2::PartialMatch(label, denied);
}

}  // namespace

Answers read_feedback(std::string_view text, std::string_view source) {
  static const RE2 entry{R"((?i)(confirmed|rejected):?\s+#?(\d+)(?:$|[\s:]))"};
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  Answers answers;
  std::size_t line_number = 0;
  for (const std::string_view whole_line : split(text, '\n')) {
    ++line_number;
    const std::string line{trim(whole_line)};
    if (line.empty() || line.starts_with('#')) continue;
    re2::StringPiece rest{line};
    std::string word;
    std::int64_t number = 0;
    if (!RE2::Consume(&rest, entry, &word, &number)) {
      throw Error{fmt::format(
          R"({}:{}: expected "confirmed NUMBER" or "rejected NUMBER", one a line, in UTF-8.)",
          source, line_number)};
    }
    const bool confirmed = lowercase(word) == "confirmed";
    if (answers.try_emplace(number, confirmed).first->second != confirmed) {
      throw Error{fmt::format("{}:{}: #{} is both confirmed and rejected; remove one line.", source,
                              line_number, number)};
    }
  }
  return answers;
}

Answers with_labelled(Answers feedback, std::span<const Report> reports,
                      const std::vector<std::string>& labels) {
  std::map<std::string_view, bool> judged;
  const auto counts = [&](const std::string& label) {
    const auto [known, is_new] = judged.try_emplace(label, false);
    if (is_new) {
      const auto same = [&](const std::string& name) {
        return lowercase(name) == lowercase(label);
      };
      known->second =
          labels.empty() ? speaks_of_flakiness(label) : std::ranges::any_of(labels, same);
    }
    return known->second;
  };
  for (const Report& report : reports) {
    if (std::ranges::any_of(report.labels, counts)) feedback.try_emplace(report.number, true);
  }
  return feedback;
}

}  // namespace flaky::mining
