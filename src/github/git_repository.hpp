#pragma once

#include <string>
#include <utility>

#include "github/client.hpp"
#include "publish/repository.hpp"

namespace flaky::github {

/// A repository as the Git data API shows it.
class GitRepository final : public publish::Repository {
 public:
  /// `page` is the repository's own, such as "https://github.com/OWNER/REPO".
  GitRepository(Client& client, std::string page) : client_{client}, page_{std::move(page)} {}

  std::string default_branch() override;
  std::optional<std::string> branch_head(std::string_view branch) override;
  std::string required_branch_head(std::string_view branch) override;
  publish::Commit read_commit(const std::string& sha) override;
  std::vector<publish::TreeEntry> read_tree(const std::string& sha) override;
  std::string read_blob(const std::string& sha) override;
  publish::Comparison compare(const std::string& base, const std::string& head) override;
  std::string create_tree(const std::string& base_tree,
                          const std::vector<publish::TreeChange>& changes) override;
  std::string create_commit(const std::string& message, const std::string& tree,
                            const std::vector<std::string>& parents) override;
  bool create_branch(std::string_view branch, const std::string& sha) override;
  bool advance_branch(std::string_view branch, const std::string& sha) override;
  void reset_branch(std::string_view branch, const std::string& sha) override;
  [[nodiscard]] std::string line_url(std::string_view branch, std::string_view path,
                                     std::uint32_t line) const override;
  [[nodiscard]] std::string runs_url() const override;

 private:
  Client& client_;
  std::string page_;
};

}  // namespace flaky::github
