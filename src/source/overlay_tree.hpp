#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "source/source_tree.hpp"

namespace flaky::source {

struct FileEdit {
  std::string path;
  /// Empty for a new file.
  std::optional<std::string> before;
  /// Empty for a deleted file.
  std::optional<std::string> after;
};

/// Another tree with edits held in memory. It reads each of that tree's files at most once.
class OverlayTree : public SourceTree {
 public:
  explicit OverlayTree(SourceTree& base) : base_{&base} {}

  const std::vector<std::string>& paths() override;
  std::optional<std::string> read(const std::string& path) override;
  [[nodiscard]] bool reads_are_free() const override { return base_->reads_are_free(); }
  [[nodiscard]] std::string folder() const override { return base_->folder(); }

  /// No content deletes the file.
  void write(const std::string& path, std::optional<std::string> content);
  /// The files that differ from the base, sorted by path.
  [[nodiscard]] std::vector<FileEdit> edits() const;

 private:
  FileEdit& loaded(const std::string& path);

  SourceTree* base_;
  std::map<std::string, FileEdit> files_;
  /// A copy of the base's paths, made when a file first comes or goes.
  std::optional<std::vector<std::string>> paths_;
};

}  // namespace flaky::source
