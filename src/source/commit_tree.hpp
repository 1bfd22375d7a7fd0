#pragma once

#include <string>
#include <utility>

#include "source/git.hpp"
#include "source/source_tree.hpp"

namespace flaky::source {

/// A commit of a clone. Keeps the reference.
class CommitTree : public SourceTree {
 public:
  /// `folder` is where `git` looks, from the repository's root.
  CommitTree(const Git& git, std::string commit, std::string folder)
      : git_{git},
        commit_{std::move(commit)},
        folder_{std::move(folder)},
        paths_{git.files_at(commit_)} {}

  const std::vector<std::string>& paths() override { return paths_; }
  std::optional<std::string> read(const std::string& path) override {
    return git_.file_at(commit_, path);
  }
  [[nodiscard]] std::string folder() const override { return folder_; }

 private:
  const Git& git_;
  std::string commit_;
  std::string folder_;
  std::vector<std::string> paths_;
};

}  // namespace flaky::source
