#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <functional>
#include <string_view>

/// Hash tables for data about every test. The standard ones would allocate once per entry.
namespace flaky {

template <class Value>
using IdMap = boost::unordered_flat_map<std::string_view, Value, std::hash<std::string_view>>;
using IdSet = boost::unordered_flat_set<std::string_view, std::hash<std::string_view>>;

}  // namespace flaky
