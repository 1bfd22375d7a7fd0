#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "github/client.hpp"

namespace flaky::github {

struct ChangedFile {
  std::string path;
  /// Empty unless it was renamed.
  std::string previous_path;
  /// Its hunks; empty for a binary file or a very large change.
  std::string patch;
  bool deleted = false;
  /// It was renamed, and no line of it changed.
  bool only_moved = false;
};

struct ChangeList {
  std::vector<ChangedFile> files;
  /// False where the list reached GitHub's cap.
  bool complete = true;
};

ChangeList pull_request_changes(Client& client, std::int64_t number);
/// What `head` changed since it left `base`. Either may be a branch or a commit.
ChangeList compared_changes(Client& client, std::string_view base, std::string_view head);

}  // namespace flaky::github
