#include "mining/fix_code.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "mining/changed_methods.hpp"
#include "source/changed_lines.hpp"
#include "source/syntax.hpp"
#include "support/text.hpp"

namespace flaky::mining {
namespace {

constexpr std::size_t kFilesOfFix = 3;

std::string code_of_file(IssueTracker& tracker, const FileChange& change, FixContext context) {
  std::string after;
  if (context == FixContext::files) after = tracker.text_after(change);
  if (context == FixContext::methods && source::language_of(change.path)) {
    after = changed_methods(change.path, tracker.text_after(change),
                            source::changed_lines(change.patch).lines);
  }
  return fmt::format("Changes to {}:\n{}\n\n", change.path, change.patch) +
         (after.empty() ? "" : fmt::format("After the change:\n{}\n", after));
}

}  // namespace

std::string code_of_fix(IssueTracker& tracker, std::int64_t pull_request, FixContext context) {
  std::vector<FileChange> files = tracker.changes_of(pull_request);
  std::erase_if(files, [](const FileChange& file) { return file.patch.empty(); });
  std::ranges::stable_sort(files, std::greater{}, [](const FileChange& file) {
    const std::string path = lowercase(file.path);
    return std::pair{source::language_of(path).has_value(),
                     contains(path, "test") || contains(path, "spec")};
  });
  files.resize(std::min(files.size(), kFilesOfFix));
  std::string code;
  for (const FileChange& file : files) code += code_of_file(tracker, file, context);
  return code;
}

}  // namespace flaky::mining
