#include "reports/test_ids.hpp"

#include <utf8cpp/utf8.h>

#include <algorithm>
#include <utility>

#include "reports/checksum.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

constexpr std::size_t kLongestIdPart = 1000;

/// Parameters can make a name of any length; a checksum keeps long ones apart.
void append_id_part(std::string& id, std::string_view raw) {
  const auto printable = [](char letter) { return letter >= ' ' && letter <= '~'; };
  if (raw.size() > kLongestIdPart) {
    id += clean_line(truncate(raw, kLongestIdPart - 8)) + checksum(raw);
  } else if (std::ranges::all_of(raw, printable)) {
    id += raw;
  } else {
    id += clean_line(raw);
  }
}

}  // namespace

bool TestIds::Entry::is(std::string_view classname, std::string_view name) const {
  return name_offset == (classname.empty() ? 0 : classname.size() + 2) &&
         id.substr(name_offset) == name && id.starts_with(classname);
}

TestIds::Number TestIds::find(std::string_view classname, std::string_view name) {
  if (entries_.empty()) return look_up(classname, name);
  const Number guess = entries_[last_].successor;
  if (entries_[guess].is(classname, name)) return last_ = guess;
  const Number found = look_up(classname, name);
  entries_[last_].successor = found;
  return last_ = found;
}

TestIds::Number TestIds::look_up(std::string_view classname, std::string_view name) {
  scratch_.clear();
  append_id_part(scratch_, classname);
  if (!scratch_.empty()) scratch_ += "::";
  const auto offset = static_cast<std::uint32_t>(scratch_.size());
  append_id_part(scratch_, name);
  if (scratch_.size() == offset) scratch_ += "unknown";
  if (contains(scratch_, "\uFFFD") && (!utf8::is_valid(classname.begin(), classname.end()) ||
                                       !utf8::is_valid(name.begin(), name.end()))) {
    ++garbled_;
  }

  if (const auto known = numbers_.find(scratch_); known != numbers_.end()) {
    Entry& entry = entries_[known->second];
    entry.name_offset = std::max(entry.name_offset, offset);
    return known->second;
  }
  const auto number = static_cast<Number>(entries_.size());
  entries_.push_back({.id = texts_.emplace_back(scratch_), .name_offset = offset});
  numbers_.emplace(entries_.back().id, number);
  return number;
}

bool TestIds::claim(Number number) {
  return std::exchange(entries_[number].claimed_in, round_) != round_;
}

}  // namespace flaky::reports
