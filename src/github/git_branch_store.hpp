#pragma once

#include "collect/branch_store.hpp"
#include "github/client.hpp"

namespace flaky::github {

/// Branches through the Git data API.
class GitBranchStore final : public collect::BranchStore {
 public:
  /// Keeps the reference.
  explicit GitBranchStore(Client& client) : client_{client} {}

  std::optional<std::string> head(std::string_view branch) override;
  collect::Commit read_commit(std::string_view id) override;
  std::optional<std::string> read_file(std::string_view path, std::string_view commit) override;
  std::string write_tree(std::string_view base_tree, std::span<const std::string_view> paths,
                         std::string_view content) override;
  std::string write_commit(std::string_view message, std::string_view tree,
                           const std::vector<std::string>& parents) override;
  bool create(std::string_view branch, std::string_view commit) override;
  bool advance(std::string_view branch, std::string_view commit) override;
  void reset(std::string_view branch, std::string_view commit) override;

 private:
  Client& client_;
};

}  // namespace flaky::github
