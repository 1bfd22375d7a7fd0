#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/time.hpp"
#include "support/error.hpp"

/// What we post on a forge: issues, proposals and comments.
namespace flaky::publish {

/// What issues and proposals have in common.
struct Post {
  std::int64_t number = 0;
  std::string url;
  std::string title;
  /// With line feeds only, whatever the browser that edited it sent.
  std::string body;
  bool open = true;
  std::optional<Timestamp> closed_at;
  /// A person closed it as not planned, or as a duplicate.
  bool dismissed = false;
  std::string author;
  /// The author is an app, or belongs to the repository.
  bool by_member = false;
};

/// Unset fields stay unchanged.
struct PostEdit {
  std::optional<std::string> title;
  std::optional<std::string> body;
  std::optional<bool> open;
};

/// A repository's issues. A failure throws an `Error`.
class Issues {
 public:
  virtual ~Issues() = default;

  /// The issues with the label, plus the newest others in case a label was lost; oldest first.
  virtual std::vector<Post> list(std::string_view label) = 0;
  /// Whether we or a member wrote it. Anybody else can open an issue too.
  virtual bool is_trusted(const Post& issue) = 0;
  /// Returns its number.
  virtual std::int64_t open(const std::string& title, const std::string& body,
                            std::string_view label) = 0;
  virtual void edit(std::int64_t number, const PostEdit& changes) = 0;
};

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

/// A repository's proposals. A failure throws an `Error`.
class Proposals {
 public:
  virtual ~Proposals() = default;

  /// The latest proposals from this repository's own `branch`, open or not; newest first.
  virtual std::vector<Proposal> list(std::string_view branch) = 0;
  /// Whether we or a member wrote it.
  virtual bool is_trusted(const Proposal& proposal) = 0;
  /// Returns nothing if a proposal from that branch is already open.
  virtual std::optional<Proposal> open(const ProposalDraft& draft) = 0;
  /// Returns the edited proposal.
  virtual Proposal edit(std::int64_t number, const PostEdit& changes) = 0;
  virtual void add_labels(std::int64_t number, const std::vector<std::string>& labels) = 0;
  /// A user, or a team as `org/team`.
  virtual void request_review(std::int64_t number, std::string_view reviewer) = 0;
};

struct Comment {
  std::int64_t id = 0;
  std::string body;
};

/// We may not comment on this change.
class CommentRefused : public Error {
 public:
  CommentRefused(const std::string& what, std::string server_message)
      : Error{what}, reason{std::move(server_message)} {}

  /// In the server's own words.
  std::string reason;
};

/// Our own comments on one proposed change. A failure throws an `Error`.
class Comments {
 public:
  virtual ~Comments() = default;

  /// Oldest first.
  virtual std::vector<Comment> list() = 0;
  virtual void create(const std::string& body) = 0;
  /// If the write is retried after a pause, `rewrite` gives a fresh body. A deleted comment stays
  /// deleted.
  virtual void update(std::int64_t id, const std::string& body,
                      const std::function<std::string()>& rewrite) = 0;
  virtual void remove(std::int64_t id) = 0;
  /// The commit that the change is at now; empty where that cannot be learnt cheaply.
  virtual std::string head_commit() = 0;
};

}  // namespace flaky::publish
