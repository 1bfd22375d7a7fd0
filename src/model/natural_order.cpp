#include "model/natural_order.hpp"

#include <algorithm>

namespace flaky {
namespace {

bool starts_with_digit(std::string_view text) { return text[0] >= '0' && text[0] <= '9'; }

/// Removes the leading digits and returns them without their zeros.
std::string_view take_number(std::string_view& text) {
  auto digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  return digits;
}

}  // namespace

std::strong_ordering natural_order(std::string_view left, std::string_view right) {
  auto a = left;
  auto b = right;
  while (!a.empty() && !b.empty()) {
    if (starts_with_digit(a) && starts_with_digit(b)) {
      const auto first = take_number(a);
      const auto second = take_number(b);
      if (first.size() != second.size()) return first.size() <=> second.size();
      if (first != second) return first <=> second;
    } else {
      if (a[0] != b[0]) return a.substr(0, 1) <=> b.substr(0, 1);
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() && b.empty() ? left <=> right : a.size() <=> b.size();
}

}  // namespace flaky
