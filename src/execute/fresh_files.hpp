#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <vector>

namespace flaky::execute {

/// Tells the files that a round wrote from those that were lying there before it.
class FreshFiles {
 public:
  using Search = std::function<std::vector<std::filesystem::path>()>;

  /// Searches once now, and again for `written`.
  explicit FreshFiles(Search search);

  /// Those that are new or were written again, oldest first.
  [[nodiscard]] std::vector<std::filesystem::path> written() const;

 private:
  Search search_;
  std::map<std::filesystem::path, std::filesystem::file_time_type> before_;
};

}  // namespace flaky::execute
