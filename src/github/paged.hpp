#pragma once

#include <cstdint>
#include <string>

#include "github/client.hpp"

namespace flaky::github {

/// A list with a `total_count`, read a page at a time so that the reader can stop and go on later.
class PagedList {
 public:
  /// `path` may hold a query. The items are the array under `key`.
  PagedList(Client& client, std::string path, std::string key);

  /// One request.
  json::array next_page();
  [[nodiscard]] const std::string& repository() const { return client_.repository(); }
  [[nodiscard]] bool finished() const { return finished_; }
  [[nodiscard]] std::int64_t pages_read() const { return pages_; }

 private:
  Client& client_;
  std::string path_;
  std::string key_;
  std::int64_t pages_ = 0;
  std::int64_t items_ = 0;
  bool finished_ = false;
};

}  // namespace flaky::github
