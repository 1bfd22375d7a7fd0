#pragma once

#include <optional>
#include <string>

#include "github/client.hpp"
#include "publish/issues.hpp"

namespace flaky::github {

/// From the API's form of an issue or a pull request.
publish::Post post_from(const json::value& post);
json::object fields_of(const publish::PostEdit& changes);

/// Tells what we or a member may have written from what anybody else has.
class TrustedAuthors {
 public:
  explicit TrustedAuthors(Client& client) : client_{client} {}
  bool wrote(const publish::Post& post);

 private:
  Client& client_;
  std::optional<std::string> token_user_;
};

class RepositoryIssues final : public publish::Issues {
 public:
  RepositoryIssues(Client& client, TrustedAuthors& trusted) : client_{client}, trusted_{trusted} {}

  /// Pull requests are left out.
  std::vector<publish::Post> list(std::string_view label) override;
  bool is_trusted(const publish::Post& issue) override { return trusted_.wrote(issue); }
  std::int64_t open(const std::string& title, const std::string& body,
                    std::string_view label) override;
  void edit(std::int64_t number, const publish::PostEdit& changes) override;

 private:
  Client& client_;
  TrustedAuthors& trusted_;
};

}  // namespace flaky::github
