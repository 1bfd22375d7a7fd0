#include "quarantine/list_merge.hpp"

#include <utility>

namespace flaky::quarantine {
namespace {

/// Depths in a list whose arrays are keyed by id: the list, its sections, their entries.
constexpr int kEntryDepth = 2;

json::object keyed_by_id(const List& list) {
  json::object whole = parse_json(format_list(list), kListPath).as_object();
  for (const char* section : {"tests", "released"}) {
    json::object entries;
    for (const json::value& entry : json_array(whole[section], ""))
      entries[json_text(entry, "id")] = entry;
    whole[section] = std::move(entries);
  }
  return whole;
}

List from_keyed(json::object whole) {
  for (const char* section : {"tests", "released"}) {
    json::array entries;
    for (const auto& entry : whole[section].as_object()) entries.push_back(entry.value());
    whole[section] = std::move(entries);
  }
  return parse_list(json::serialize(whole));
}

const json::value& member_or_null(const json::value& object, std::string_view key) {
  static const json::value null;
  const json::value* found = object.is_object() ? object.get_object().if_contains(key) : nullptr;
  return found == nullptr ? null : *found;
}

/// Null stands for absent.
json::value merge_values(const json::value& ancestor, const json::value& ours,
                         const json::value& persons, int depth) {
  if (persons == ancestor) return ours;
  if (ours == ancestor) return persons;
  if (depth == kEntryDepth && ours.is_null()) return nullptr;
  if (depth > kEntryDepth || !ours.is_object() || !persons.is_object()) return persons;
  json::object merged;
  for (const json::value* side : {&ours, &persons}) {
    for (const auto& member : side->get_object()) {
      const auto key = member.key();
      json::value value = merge_values(member_or_null(ancestor, key), member_or_null(ours, key),
                                       member_or_null(persons, key), depth + 1);
      if (!value.is_null()) merged.emplace(key, std::move(value));
    }
  }
  return merged;
}

}  // namespace

List merge_lists(const List& ancestor, const List& ours, const List& persons) {
  return from_keyed(
      merge_values(keyed_by_id(ancestor), keyed_by_id(ours), keyed_by_id(persons), 0).as_object());
}

}  // namespace flaky::quarantine
