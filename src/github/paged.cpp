#include "github/paged.hpp"

#include <fmt/format.h>

#include <utility>

#include "support/text.hpp"

namespace flaky::github {

PagedList::PagedList(Client& client, std::string path, std::string key)
    : client_{client}, path_{std::move(path)}, key_{std::move(key)} {}

json::array PagedList::next_page() {
  constexpr std::size_t kPageSize = 100;
  const json::value page = client_.get(fmt::format(
      "{}{}per_page={}&page={}", path_, contains(path_, "?") ? '&' : '?', kPageSize, pages_ + 1));
  const json::array* items = json_at(page, key_).if_array();
  if (items == nullptr) throw Error{fmt::format("GitHub's reply to {} holds no list.", path_)};
  ++pages_;
  items_ += static_cast<std::int64_t>(items->size());
  const auto total = json_integer(page, "total_count");
  finished_ = items->empty() || (total ? items_ >= *total : items->size() < kPageSize);
  return *items;
}

}  // namespace flaky::github
