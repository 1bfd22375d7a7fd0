#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/time.hpp"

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

/// What is absent stays as it is.
struct PostEdit {
  std::optional<std::string> title;
  std::optional<std::string> body;
  std::optional<bool> open;
};

}  // namespace flaky::publish
