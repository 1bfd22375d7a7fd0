#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "github/client.hpp"
#include "publish/comments.hpp"

namespace flaky::github {

/// The comments on one pull request that start with our marker and that we wrote. Anybody can paste
/// a marker, so the author counts too.
class OwnComments final : public publish::Comments {
 public:
  OwnComments(Client& client, std::int64_t pull_request);

  std::vector<publish::Comment> list() override;
  /// Posts nothing more if, after trouble, a comment of ours turns out to exist.
  void create(const std::string& body) override;
  void update(std::int64_t id, const std::string& body,
              const std::function<std::string()>& rewrite) override;
  void remove(std::int64_t id) override;
  std::string head_commit() override;

 private:
  struct Authored : publish::Comment {
    std::string author;
    [[nodiscard]] bool by_a_bot() const { return author.ends_with("[bot]"); }
  };

  std::string own_name(const std::vector<Authored>& marked);

  Client& client_;
  std::int64_t pull_request_;
  std::string path_;
  std::optional<std::string> token_user_;
};

}  // namespace flaky::github
