#include "github/git_branch_store.hpp"

#include <utility>

#include "github/git_data.hpp"

namespace flaky::github {

std::optional<std::string> GitBranchStore::head(std::string_view branch) {
  return branch_head(client_, branch);
}

collect::Commit GitBranchStore::read_commit(std::string_view id) {
  auto commit = github::read_commit(client_, id);
  return {.id = std::move(commit.sha),
          .tree = std::move(commit.tree),
          .parents = std::move(commit.parents),
          .message = std::move(commit.message)};
}

std::optional<std::string> GitBranchStore::read_file(std::string_view path,
                                                     std::string_view commit) {
  return read_file_at(client_, path, commit);
}

std::string GitBranchStore::write_tree(std::string_view base_tree,
                                       std::span<const std::string_view> paths,
                                       std::string_view content) {
  const std::string blob = create_blob(client_, content);
  std::vector<TreeChange> changes;
  changes.reserve(paths.size());
  for (const std::string_view path : paths)
    changes.push_back({.path = std::string{path}, .sha = blob});
  return create_tree(client_, base_tree, changes);
}

std::string GitBranchStore::write_commit(std::string_view message, std::string_view tree,
                                         const std::vector<std::string>& parents) {
  return create_commit(client_, message, tree, parents);
}

bool GitBranchStore::create(std::string_view branch, std::string_view commit) {
  return create_branch(client_, branch, commit);
}

bool GitBranchStore::advance(std::string_view branch, std::string_view commit) {
  return advance_branch(client_, branch, commit);
}

void GitBranchStore::reset(std::string_view branch, std::string_view commit) {
  try {
    reset_branch(client_, branch, commit);
  } catch (const ApiError& error) {
    throw collect::ResetRefused{error.what()};
  }
}

}  // namespace flaky::github
