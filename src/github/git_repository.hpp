#pragma once

#include <string>
#include <utility>

#include "github/client.hpp"
#include "source/repository.hpp"

namespace flaky::github {

/// A repository as the Git data API shows it. Each call costs one request, unless it says
/// otherwise.
class GitRepository final : public source::Repository {
 public:
  /// `page` is the repository's URL, such as "https://github.com/OWNER/REPO".
  GitRepository(Client& client, std::string page) : client_{client}, page_{std::move(page)} {}

  std::string default_branch() override;
  std::optional<std::string> branch_head(std::string_view branch) override;
  std::string required_branch_head(std::string_view branch) override;
  source::Commit read_commit(const std::string& sha) override;
  /// A tree too large for one reply costs a request for each folder that has to be read apart.
  std::vector<source::TreeEntry> read_tree(const std::string& sha) override;
  std::string read_blob(const std::string& sha) override;
  std::optional<std::string> read_file(std::string_view path, std::string_view ref) override {
    return read_file(path, ref, {});
  }
  /// Reads `fallback_ref` where `ref` itself does not exist.
  std::optional<std::string> read_file(std::string_view path, std::string_view ref,
                                       std::string_view fallback_ref);
  source::Comparison compare(const std::string& base, const std::string& head) override;
  std::string create_tree(const std::string& base_tree,
                          const std::vector<source::TreeChange>& changes) override;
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
