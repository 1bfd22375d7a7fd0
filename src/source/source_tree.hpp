#pragma once

#include <optional>
#include <string>
#include <vector>

namespace flaky::source {

/// A repository's files, on disk or at a commit on GitHub. Paths are relative to its root and use
/// '/'. Nothing outside it can be reached, through links or otherwise.
class SourceTree {
 public:
  virtual ~SourceTree() = default;
  /// Its regular files, sorted.
  virtual const std::vector<std::string>& paths() = 0;
  /// Empty where there is no such regular file.
  virtual std::optional<std::string> read(const std::string& path) = 0;
  /// Whether a search may read every file. Where each read is a request, searches are kept short.
  [[nodiscard]] virtual bool reads_are_free() const { return false; }
  /// Where the tree is only one folder of its repository, that folder.
  [[nodiscard]] virtual std::string folder() const { return {}; }
};

}  // namespace flaky::source
