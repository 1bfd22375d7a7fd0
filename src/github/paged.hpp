#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "collect/run_store.hpp"
#include "github/client.hpp"

namespace flaky::github {

/// A list with a `total_count`, read a page at a time so that the reader can stop and go on later.
class PagedList {
 public:
  /// `path` may hold a query. The items are the array under `key`.
  PagedList(Client& client, std::string path, std::string key);

  /// The list with each item made by `convert`. Keeps the reference to the client.
  template <class Convert, class Item = std::invoke_result_t<Convert, const json::value&>>
  [[nodiscard]] collect::Pages<Item> as_pages(Convert convert) const {
    return [list = *this, convert]() mutable {
      collect::Page<Item> page;
      for (const json::value& item : list.next_page()) page.items.push_back(convert(item));
      page.last = list.finished_;
      return page;
    };
  }

 private:
  /// One request.
  json::array next_page();

  Client& client_;
  std::string path_;
  std::string key_;
  std::int64_t pages_ = 0;
  std::int64_t items_ = 0;
  bool finished_ = false;
};

}  // namespace flaky::github
