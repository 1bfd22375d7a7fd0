#pragma once

#include <algorithm>
#include <functional>
#include <iterator>
#include <span>
#include <type_traits>
#include <vector>

/// Shorthands for operations that take several steps with C++20's `std::ranges`.
namespace flaky {

bool is_among(const auto& value, const auto& items) {
  return std::ranges::find(items, value) != std::ranges::end(items);
}

/// A vector of `convert(item)` for each item. `convert` may be a function or a member.
auto transformed(const auto& items, const auto& convert) {
  std::vector<std::remove_cvref_t<decltype(std::invoke(convert, *std::begin(items)))>> results;
  results.reserve(std::size(items));
  for (const auto& item : items) results.push_back(std::invoke(convert, item));
  return results;
}

/// A vector of the items that pass.
template <class Items>
auto filtered(const Items& items, const auto& passes) {
  std::vector<typename Items::value_type> kept;
  std::ranges::copy_if(items, std::back_inserter(kept), passes);
  return kept;
}

/// A view of at most `count` items.
auto first_few(const auto& items, std::size_t count) {
  return std::span{items}.first(std::min(items.size(), count));
}

}  // namespace flaky
