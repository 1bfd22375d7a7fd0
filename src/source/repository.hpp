#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/time.hpp"
#include "support/error.hpp"

namespace flaky::source {

struct Commit {
  std::string sha;
  std::string tree;
  std::vector<std::string> parents;
  std::string message;
  Timestamp committed_at{};
};

struct TreeEntry {
  std::string path;
  /// `100644` a file, `100755` an executable, `120000` a link, `160000` a submodule.
  std::string mode;
  std::string sha;
};

/// A path's new state: `content`, else the existing object `sha`, else deleted.
struct TreeChange {
  std::string path;
  std::string mode = "100644";
  /// Any bytes.
  std::optional<std::string> content;
  std::string sha;
};

/// How one commit descends from another.
struct Comparison {
  /// Empty where it is not known.
  std::string merge_base;
  /// The commits that only `head` has, oldest first. A server may return only the newest.
  std::vector<Commit> commits;
  /// The server reports that the two have no common ancestor.
  bool unrelated = false;
};

/// The repository has no commit, tree or blob with this id.
class MissingObject : public Error {
 public:
  using Error::Error;
};

/// A Git repository on a server. A failure throws an `Error`.
class Repository {
 public:
  virtual ~Repository() = default;

  virtual std::string default_branch() = 0;
  /// Returns nullopt if the branch does not exist.
  virtual std::optional<std::string> branch_head(std::string_view branch) = 0;
  /// Throws an `Error` if the branch does not exist.
  virtual std::string required_branch_head(std::string_view branch) = 0;
  virtual Commit read_commit(const std::string& sha) = 0;
  /// Every entry below a tree except folders, sorted by path.
  virtual std::vector<TreeEntry> read_tree(const std::string& sha) = 0;
  virtual std::string read_blob(const std::string& sha) = 0;
  /// Returns nullopt if `ref`, a branch or a commit, has no such file.
  virtual std::optional<std::string> read_file(std::string_view path, std::string_view ref) = 0;
  virtual Comparison compare(const std::string& base, const std::string& head) = 0;

  // These two return the new object's id. With an empty `base_tree`, the tree holds only `changes`.
  virtual std::string create_tree(const std::string& base_tree,
                                  const std::vector<TreeChange>& changes) = 0;
  virtual std::string create_commit(const std::string& message, const std::string& tree,
                                    const std::vector<std::string>& parents) = 0;
  /// Returns false if somebody else created the branch first.
  virtual bool create_branch(std::string_view branch, const std::string& sha) = 0;
  /// Fast-forwards the branch. Returns false if it has commits that `sha` lacks, or is gone.
  virtual bool advance_branch(std::string_view branch, const std::string& sha) = 0;
  /// Force-updates the branch. Commits that only it held are lost.
  virtual void reset_branch(std::string_view branch, const std::string& sha) = 0;

  /// The page that shows this line.
  [[nodiscard]] virtual std::string line_url(std::string_view branch, std::string_view path,
                                             std::uint32_t line) const = 0;
  /// The page that lists the repository's CI runs.
  [[nodiscard]] virtual std::string runs_url() const = 0;
};

}  // namespace flaky::source
