#pragma once

#include <string>
#include <utility>

#include "github/client.hpp"
#include "github/issues.hpp"
#include "publish/proposals.hpp"

namespace flaky::github {

class PullRequests final : public publish::Proposals {
 public:
  /// `page` is the repository's own, such as "https://github.com/OWNER/REPO".
  PullRequests(Client& client, TrustedAuthors& trusted, std::string page)
      : client_{client}, trusted_{trusted}, page_{std::move(page)} {}

  /// The newest hundred.
  std::vector<publish::Proposal> list(std::string_view branch) override;
  bool is_trusted(const publish::Proposal& proposal) override { return trusted_.wrote(proposal); }
  /// As a draft or, where the plan has no drafts, an ordinary pull request.
  std::optional<publish::Proposal> open(const publish::ProposalDraft& draft) override;
  publish::Proposal edit(std::int64_t number, const publish::PostEdit& changes) override;
  void add_labels(std::int64_t number, const std::vector<std::string>& labels) override;
  void request_review(std::int64_t number, std::string_view reviewer) override;

 private:
  Client& client_;
  TrustedAuthors& trusted_;
  std::string page_;
};

}  // namespace flaky::github
