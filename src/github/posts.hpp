#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "github/client.hpp"
#include "publish/posts.hpp"

/// Issues, pull requests and their comments, and whose they are.
namespace flaky::github {

/// Checks whether we or a member of the repository wrote a post.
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

class PullRequests final : public publish::Proposals {
 public:
  /// `page` is the repository's URL, such as "https://github.com/OWNER/REPO".
  PullRequests(Client& client, TrustedAuthors& trusted, std::string page)
      : client_{client}, trusted_{trusted}, page_{std::move(page)} {}

  /// The newest hundred.
  std::vector<publish::Proposal> list(std::string_view branch) override;
  bool is_trusted(const publish::Proposal& proposal) override { return trusted_.wrote(proposal); }
  /// Opens a draft, or an ordinary pull request if the repository's GitHub plan has no drafts.
  std::optional<publish::Proposal> open(const publish::ProposalDraft& draft) override;
  publish::Proposal edit(std::int64_t number, const publish::PostEdit& changes) override;
  void add_labels(std::int64_t number, const std::vector<std::string>& labels) override;
  void request_review(std::int64_t number, std::string_view reviewer) override;

 private:
  Client& client_;
  TrustedAuthors& trusted_;
  std::string page_;
};

/// The comments on one pull request that start with our marker and that we wrote. Anybody can paste
/// a marker, so the author counts too.
class OwnComments final : public publish::Comments {
 public:
  OwnComments(Client& client, std::int64_t pull_request);

  std::vector<publish::Comment> list() override;
  /// Posts nothing more if, after an error, a comment of ours turns out to exist.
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
