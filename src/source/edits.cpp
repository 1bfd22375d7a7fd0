#include "source/edits.hpp"

#include <re2/re2.h>

#include <algorithm>

namespace flaky::source {
namespace {

/// What the modules in `runners` write, and the words that they displace.
const RE2& marker_code() {
  static const RE2 marker{
      R"re(@[\w.]*flaky\(reruns=\d+\)|\bretry: \d+|\.retries\(\d+\)|retryAnalyzer = [\w.]*FlakyRetry\.class)re"
      R"re(|@[\w.]*RetryingTest\([^)]*\)|\w+\.describe\.configure\(\{ retries: \d+ \}\))re"
      R"re(|jest\.retryTimes\(\d+[^)]*\))re"};
  return marker;
}

std::string without_marker(std::string code) {
  static const RE2 company{
      R"re((?m)(?:\w+\.)?describe\((?:["'](?:ROOT_DESCRIBE_BLOCK)?["'], )?\(\) => \{|@[\w.]*\bTest\b|\btimeout:)re"
      R"re(|(?:before|after)All\(\(\) => \{ ;? ?\}\))re"
      R"re(|^import (?:pytest|org\.junit.*|.*@jest/globals.*)$|[\s(){},;])re"};
  RE2::GlobalReplace(&code, marker_code(), "");
  RE2::GlobalReplace(&code, company, "");
  return code;
}

}  // namespace

bool begins_a_test(std::string_view code) {
  static const RE2 header{
      R"re((?m)^\s*(?:(?:async )?def test|func (?:Test|Example|Fuzz)|(?:it|test|specify)(?:\.\w+)*(?:\(| ["'])re"
      R"re()|@(?:Parameterized|Repeated|Retrying)?Test\b|#\[(?:\w+::)?test\b|\[(?:Fact|Theory|Test)|TEST(?:_[FP]|_CASE)?\())re"};
  return RE2::PartialMatch({code.data(), code.size()}, header);
}

std::vector<const EditedBlock*> edits_of_tests(const ChangedLines& changed) {
  const bool moves_marker = std::ranges::any_of(changed.blocks, [](const EditedBlock& block) {
    return RE2::PartialMatch(block.added, marker_code()) !=
           RE2::PartialMatch(block.removed, marker_code());
  });
  std::vector<const EditedBlock*> edits;
  for (const EditedBlock& block : changed.blocks) {
    if (block.added_lines == 0 && begins_a_test(block.removed)) continue;
    if (moves_marker && without_marker(block.added) == without_marker(block.removed)) continue;
    edits.push_back(&block);
  }
  // Vitest's marker takes in a timeout from the test's last line.
  std::string added;
  std::string removed;
  for (const EditedBlock* block : moves_marker ? edits : std::vector<const EditedBlock*>{}) {
    added += without_marker(block->added);
    removed += without_marker(block->removed);
  }
  std::ranges::sort(added);
  std::ranges::sort(removed);
  if (moves_marker && added == removed) edits.clear();
  return edits;
}

}  // namespace flaky::source
