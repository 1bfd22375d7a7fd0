#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "support/error.hpp"

namespace flaky::publish {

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

/// Our own comments on one proposed change. Trouble is an `Error`.
class Comments {
 public:
  virtual ~Comments() = default;

  /// Oldest first.
  virtual std::vector<Comment> list() = 0;
  virtual void create(const std::string& body) = 0;
  /// Where the write has to be repeated after a pause, `rewrite` gives a fresh body. A comment that
  /// is gone is left so.
  virtual void update(std::int64_t id, const std::string& body,
                      const std::function<std::string()>& rewrite) = 0;
  virtual void remove(std::int64_t id) = 0;
  /// The commit that the change is at now; empty where that cannot be learnt cheaply.
  virtual std::string head_commit() = 0;
};

}  // namespace flaky::publish
