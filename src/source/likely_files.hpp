#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/test.hpp"

namespace flaky::source {

/// Finds tests by the names of a repository's files alone, where reading each would cost a request.
class LikelyFiles {
 public:
  /// The paths must outlive it.
  explicit LikelyFiles(const std::vector<std::string>& paths);

  /// Those that fit equally well; often just one.
  [[nodiscard]] std::vector<std::string_view> of(const Test& test) const;

 private:
  /// By the file's name up to its first dot or, for Go, by its folder's.
  std::multimap<std::string_view, std::string_view> by_name_;
};

}  // namespace flaky::source
