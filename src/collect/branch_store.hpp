#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.hpp"

namespace flaky::collect {

struct Commit {
  std::string id;
  std::string tree;
  std::vector<std::string> parents;
  std::string message;
};

/// The store answered, and did not move the branch.
class ResetRefused : public Error {
 public:
  using Error::Error;
};

/// As much of a git repository as the history branch needs. Trouble is an `Error`.
class BranchStore {
 public:
  virtual ~BranchStore() = default;

  /// Nothing where there is no such branch.
  virtual std::optional<std::string> head(std::string_view branch) = 0;
  virtual Commit read_commit(std::string_view id) = 0;
  virtual std::optional<std::string> read_file(std::string_view path, std::string_view commit) = 0;

  /// Returns a tree that is `base_tree`, which may be empty, with this content at each path.
  virtual std::string write_tree(std::string_view base_tree,
                                 std::span<const std::string_view> paths,
                                 std::string_view content) = 0;
  virtual std::string write_commit(std::string_view message, std::string_view tree,
                                   const std::vector<std::string>& parents) = 0;

  /// False where somebody else has made the branch first.
  virtual bool create(std::string_view branch, std::string_view commit) = 0;
  /// Without force: false where the branch has moved to something that `commit` lacks, or is gone.
  virtual bool advance(std::string_view branch, std::string_view commit) = 0;
  /// With force. May throw `ResetRefused`.
  virtual void reset(std::string_view branch, std::string_view commit) = 0;
};

}  // namespace flaky::collect
