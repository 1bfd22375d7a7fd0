#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "github/client.hpp"

namespace flaky::github {

struct Comment {
  std::int64_t id = 0;
  /// Empty for a deleted account.
  std::string author;
  std::string body;
};

/// The comments on one pull request that start with a marker and that we wrote. Anybody can paste
/// a marker, so the author counts too.
class OwnComments {
 public:
  /// An App's token cannot ask for its own name. So where neither the workflow's bot nor the
  /// token's user has such a comment, another bot's is ours if `intact` accepts its body.
  OwnComments(Client& client, std::int64_t number, std::string_view marker,
              std::function<bool(std::string_view body)> intact);

  /// Oldest first.
  std::vector<Comment> read();
  /// Posts nothing more if, after trouble, a comment of ours turns out to exist.
  void create(const std::string& body);
  /// See `Client::revise`. A comment that is gone is left so.
  void update(std::int64_t id, const std::string& body,
              const std::function<std::string()>& rewrite);
  void remove(std::int64_t id);

 private:
  std::string own_name(const std::vector<Comment>& marked);

  Client& client_;
  std::string path_;
  std::string marker_;
  std::function<bool(std::string_view)> intact_;
  std::optional<std::string> token_user_;
};

}  // namespace flaky::github
