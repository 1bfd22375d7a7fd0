#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "publish/post.hpp"

namespace flaky::publish {

/// A request to merge one branch into another.
struct Proposal : Post {
  std::string head_commit;
  std::optional<Timestamp> merged_at;
};

struct ProposalDraft {
  std::string head;
  std::string base;
  std::string title;
  std::string body;
};

/// A repository's proposals. Trouble is an `Error`.
class Proposals {
 public:
  virtual ~Proposals() = default;

  /// The latest from this repository's own `branch`, open or not; newest first.
  virtual std::vector<Proposal> list(std::string_view branch) = 0;
  /// Whether we or a member wrote it.
  virtual bool is_trusted(const Proposal& proposal) = 0;
  /// Nothing where one from that branch is open already.
  virtual std::optional<Proposal> open(const ProposalDraft& draft) = 0;
  /// Returns it as it is afterwards.
  virtual Proposal edit(std::int64_t number, const PostEdit& changes) = 0;
  virtual void add_labels(std::int64_t number, const std::vector<std::string>& labels) = 0;
  /// A user, or a team as `org/team`.
  virtual void request_review(std::int64_t number, std::string_view reviewer) = 0;
};

}  // namespace flaky::publish
