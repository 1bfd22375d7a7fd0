#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "publish/post.hpp"

namespace flaky::publish {

/// A repository's issues. Trouble is an `Error`.
class Issues {
 public:
  virtual ~Issues() = default;

  /// Those with the label and, since labels can be lost, the newest of the rest; oldest first.
  virtual std::vector<Post> list(std::string_view label) = 0;
  /// Whether we or a member wrote it. Anybody else can open an issue too.
  virtual bool is_trusted(const Post& issue) = 0;
  /// Returns its number.
  virtual std::int64_t open(const std::string& title, const std::string& body,
                            std::string_view label) = 0;
  virtual void edit(std::int64_t number, const PostEdit& changes) = 0;
};

}  // namespace flaky::publish
