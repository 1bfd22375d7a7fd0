#include "app/mining/fix_code.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "github/git_data.hpp"
#include "mining/changed_methods.hpp"
#include "source/changed_lines.hpp"
#include "source/syntax.hpp"
#include "support/text.hpp"

namespace flaky::app::mining {
namespace {

constexpr std::size_t kFilesOfFix = 3;

/// Empty where it is not to be had; the diff says much already.
std::string text_after_fix(github::Client& client, const json::value& file) {
  const std::string blob = json_text(file, "sha");
  if (blob.empty() || json_text(file, "status") == "removed") return {};
  try {
    return github::read_blob(client, blob);
  } catch (const github::ApiError&) {
    return {};
  }
}

std::string code_of_file(github::Client& client, const json::value& file, CodeContext context) {
  const std::string path = json_text(file, "filename");
  const std::string patch = json_text(file, "patch");
  std::string after;
  if (context == CodeContext::files) after = text_after_fix(client, file);
  if (context == CodeContext::methods && source::language_of(path)) {
    after = flaky::mining::changed_methods(path, text_after_fix(client, file),
                                           source::changed_lines(patch).lines);
  }
  return fmt::format("Changes to {}:\n{}\n\n", path, patch) +
         (after.empty() ? "" : fmt::format("After the change:\n{}\n", after));
}

}  // namespace

std::string code_of_fix(github::Client& client, std::int64_t pull_request, CodeContext context) {
  const auto reply = client.find(fmt::format("pulls/{}/files?per_page=100", pull_request));
  if (!reply || !reply->is_array()) return {};
  std::vector<const json::value*> files;
  for (const json::value& file : reply->get_array()) {
    if (!json_text(file, "patch").empty()) files.push_back(&file);
  }
  std::ranges::stable_sort(files, std::greater{}, [](const json::value* file) {
    const std::string path = lowercase(json_text(*file, "filename"));
    return std::pair{source::language_of(path).has_value(),
                     contains(path, "test") || contains(path, "spec")};
  });
  files.resize(std::min(files.size(), kFilesOfFix));
  std::string code;
  for (const json::value* file : files) code += code_of_file(client, *file, context);
  return code;
}

}  // namespace flaky::app::mining
