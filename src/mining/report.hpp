#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace flaky::mining {

/// An issue or a pull request. All of its text is its authors', and none of it is clean.
struct Report {
  std::int64_t number = 0;
  std::string title;
  std::string body;
  std::vector<std::string> labels;
  std::string url;
  bool pull_request = false;
  bool open = false;
  /// A pull request that was closed without being merged.
  bool abandoned = false;
  /// As the tracker spells it; may be empty.
  std::string updated_at;
  /// The source says that it has none, so asking for them is a waste.
  bool uncommented = false;
  /// Those that have been read.
  std::vector<std::string> comments;
  /// The pull request that fixes it, where the source tells; otherwise 0.
  std::int64_t closed_by = 0;
};

}  // namespace flaky::mining
