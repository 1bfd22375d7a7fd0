#pragma once

#include "github/client.hpp"
#include "mining/issue_tracker.hpp"

namespace flaky::github {

class IssueTracker final : public mining::IssueTracker {
 public:
  /// Keeps the reference.
  explicit IssueTracker(Client& client) : client_{client} {}

  void list(const mining::ReportQuery& query, const PageVisitor& visit) override;
  std::vector<std::string> comments_on(std::int64_t report) override;
  std::vector<mining::FileChange> changes_of(std::int64_t pull_request) override;
  std::string text_after(const mining::FileChange& change) override;
  [[nodiscard]] std::uint64_t requests() const override { return client_.requests(); }

 private:
  Client& client_;
};

}  // namespace flaky::github
