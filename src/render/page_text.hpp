#pragma once

#include <limits>
#include <string>
#include <string_view>

#include "model/findings.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

/// Small pieces of the page's data, which data/page/data.d.ts describes.
namespace flaky::render::page {

inline constexpr std::size_t kMessageBytes = 800;

/// The first `limit` items, each as `convert` gives it.
template <class Items, class Convert>
json::array list_of(const Items& items, const Convert& convert,
                    std::size_t limit = std::numeric_limits<std::size_t>::max()) {
  json::array list;
  for (const auto& item : items) {
    if (list.size() == limit) break;
    list.emplace_back(convert(item));
  }
  return list;
}

inline std::string excerpt(std::string_view text, std::size_t max_bytes = kMessageBytes) {
  return truncate(clean_text(text), max_bytes);
}

inline std::string web_address(std::string_view url) {
  return url.starts_with("https://") || url.starts_with("http://") ? clean_line(url) : "";
}

inline json::object link_data(const Link& link) {
  return {{"title", clean_line(link.title)}, {"url", web_address(link.url)}};
}

inline std::string place_of(std::string_view file, unsigned line) {
  return clean_line(file) + (line > 0 && !file.empty() ? ":" + std::to_string(line) : "");
}

}  // namespace flaky::render::page
