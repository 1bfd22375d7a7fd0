#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/filesystem.hpp"

namespace flaky::source {

/// A repository's files, on disk or at a commit on GitHub. Paths are relative to its root and use
/// '/'. Nothing outside it can be reached, through links or otherwise.
class SourceTree {
 public:
  virtual ~SourceTree() = default;
  /// Its regular files, sorted.
  virtual const std::vector<std::string>& paths() = 0;
  /// Returns nullopt if there is no such regular file.
  virtual std::optional<std::string> read(const std::string& path) = 0;
  /// Whether a search may read every file. If each read costs a request, searches are limited.
  [[nodiscard]] virtual bool reads_are_free() const { return false; }
  /// The tree's folder within its repository. Empty for the whole repository.
  [[nodiscard]] virtual std::string folder() const { return {}; }
};

struct FileEdit {
  std::string path;
  /// Empty for a new file.
  std::optional<std::string> before;
  /// Empty for a deleted file.
  std::optional<std::string> after;
};

/// Overlays in-memory edits on a base tree, whose files it reads at most once each.
class OverlayTree : public SourceTree {
 public:
  explicit OverlayTree(SourceTree& base) : base_{&base} {}

  const std::vector<std::string>& paths() override;
  std::optional<std::string> read(const std::string& path) override;
  [[nodiscard]] bool reads_are_free() const override { return base_->reads_are_free(); }
  [[nodiscard]] std::string folder() const override { return base_->folder(); }

  /// A `content` of nullopt deletes the file.
  void write(const std::string& path, std::optional<std::string> content);
  /// The files that differ from the base, sorted by path.
  [[nodiscard]] std::vector<FileEdit> edits() const;

 private:
  FileEdit& loaded(const std::string& path);

  SourceTree* base_;
  std::map<std::string, FileEdit> files_;
  /// A copy of the base's paths, made when a file is first created or deleted.
  std::optional<std::vector<std::string>> paths_;
};

/// A working tree on disk. It follows no link below its root. `paths` leaves out .git, installed
/// dependencies, virtual environments and build output.
class LocalTree : public SourceTree {
 public:
  /// Throws an `Error` if `root` is not a folder.
  explicit LocalTree(fs::path root);

  const std::vector<std::string>& paths() override;
  std::optional<std::string> read(const std::string& path) override;
  [[nodiscard]] bool reads_are_free() const override { return true; }
  [[nodiscard]] std::string folder() const override;
  /// The nearest folder with a `.git`, from the root upwards; or else the root. Absolute.
  [[nodiscard]] fs::path repository_root() const;

  /// Replaces or deletes each file in one step, and makes the folders that a new file needs.
  /// Throws an `Error`, before it writes anything, if a path leads through a link or out of the
  /// root, or if a file no longer holds its `before`.
  void apply(const std::vector<FileEdit>& edits);

 private:
  /// Whether `path` stays below the root and passes through no link. It need not exist.
  [[nodiscard]] bool is_inside(const std::string& path) const;

  fs::path root_;
  std::optional<std::vector<std::string>> paths_;
};

}  // namespace flaky::source
