#include "source/likely_files.hpp"

#include <algorithm>
#include <set>

#include "model/package.hpp"
#include "source/test_places.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace {

std::vector<std::string_view> name_parts(std::string_view text) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("./\\$+: "), text.size());
    if (end > 0) parts.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

}  // namespace

LikelyFiles::LikelyFiles(const std::vector<std::string>& paths) {
  for (const std::string_view path : paths) {
    const bool by_folder = path.ends_with("_test.go") && contains(path, "/");
    const auto parts = name_parts(file_name_of(by_folder ? path.substr(0, path.rfind('/')) : path));
    if (!parts.empty()) by_name_.emplace(parts.front(), path);
  }
}

std::vector<std::string_view> LikelyFiles::of(const Test& test) const {
  std::set<std::string_view> words;
  for (const std::string_view text : {test.classname(), std::string_view{test.file}}) {
    for (const std::string_view part : name_parts(text)) words.insert(part);
  }
  const bool has_package = !test.package.empty() && test.package != kRootPackage &&
                           test.package != kUnclearPackage &&
                           !test.package.starts_with(kSomeFolder);
  std::vector<std::string_view> best;
  std::pair<bool, std::ptrdiff_t> best_fit;
  for (const std::string_view word : words) {
    for (auto [next, end] = by_name_.equal_range(word); next != end; ++next) {
      const std::string_view path = next->second;
      if (!seems_to_hold(path, test) || (has_package && !is_within(path, test.package))) continue;
      const std::pair fit{path == test.file,
                          std::ranges::count_if(name_parts(path), [&](std::string_view part) {
                            return words.contains(part);
                          })};
      if (fit > best_fit) best.clear();
      if (fit >= best_fit) best.push_back(path);
      best_fit = std::max(best_fit, fit);
    }
  }
  return best;
}

}  // namespace flaky::source
