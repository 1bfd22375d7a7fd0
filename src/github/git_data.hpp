#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "github/client.hpp"
#include "publish/repository.hpp"

/// Reading and writing a repository through the Git data API. Each function costs one request
/// unless it says otherwise.
namespace flaky::github {

using publish::Commit;
using publish::TreeChange;
using publish::TreeEntry;

/// Nothing where the branch does not exist or the repository is empty.
std::optional<std::string> branch_head(Client& client, std::string_view branch);
Commit read_commit(Client& client, std::string_view sha);
/// Everything below a tree but its folders, sorted by path. A tree too large for one reply costs
/// a request for each folder that has to be read apart.
std::vector<TreeEntry> read_tree(Client& client, std::string_view sha);
std::string read_blob(Client& client, std::string_view sha);
/// Nothing where `ref`, a branch or a commit, has no such file. `fallback_ref` is read where `ref`
/// itself does not exist.
std::optional<std::string> read_file_at(Client& client, std::string_view path, std::string_view ref,
                                        std::string_view fallback_ref = {});

// These return the new object's id.
std::string create_blob(Client& client, std::string_view bytes);
/// With an empty `base_tree`, the tree holds nothing but `changes`.
std::string create_tree(Client& client, std::string_view base_tree,
                        const std::vector<TreeChange>& changes);
std::string create_commit(Client& client, std::string_view message, std::string_view tree,
                          const std::vector<std::string>& parents);

/// False where somebody else has made the branch first.
bool create_branch(Client& client, std::string_view branch, std::string_view sha);
/// Without force: false where the branch has moved to something that `sha` lacks, or is gone.
bool advance_branch(Client& client, std::string_view branch, std::string_view sha);
/// With force: commits that only the branch held are lost.
void reset_branch(Client& client, std::string_view branch, std::string_view sha);

}  // namespace flaky::github
