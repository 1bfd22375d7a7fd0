#include "quarantine/list.hpp"

#include <fmt/format.h>

#include <iterator>
#include <set>
#include <unordered_map>
#include <utility>

#include "support/error.hpp"
#include "support/json_record.hpp"
#include "support/ranges.hpp"
#include "support/secrets.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::quarantine {
namespace {

constexpr std::uint32_t kListVersion = 1;

/// The file's top level. Entries are read one by one, so that an error can name its entry.
struct ListFile {
  std::uint32_t version = kListVersion;
  json::object other_keys;
  std::vector<json::value> tests;
  std::vector<json::value> released;
};

using NamedRelease = std::pair<std::string, Release>;

struct StoredList {
  static void fields(auto& field, ListFile& file) {
    field("version", file.version);
    field.others(file.other_keys);
    field("tests", file.tests);
    field.optional("released", file.released);
  }
  static void fields(auto& field, Entry& entry) {
    field("id", entry.id);
    field.optional("variants", entry.variants);
    field.optional("signatures", entry.signatures);
    field.optional("date", entry.date);
    field.optional("owner", entry.owner);
    field.optional("file", entry.file);
    field.when(entry.runs > 0, "failures", entry.failures);
    field.optional("runs", entry.runs);
    field.optional("state", entry.state);
    field.optional("state_date", entry.state_date);
    field.optional("marker", entry.marker);
    field.optional("failed_trials", entry.failed_trials);
    field.optional("relapses", entry.relapses);
    field.others(entry.other_keys);
  }
  static void fields(auto& field, NamedRelease& release) {
    field("id", release.first);
    field("date", release.second.date);
    field.optional("relapses", release.second.relapses);
    field.others(release.second.other_keys);
  }
  static json::value write(Timestamp time) {
    const bool is_midnight = time == std::chrono::floor<Days>(time);
    return json::value(is_midnight ? format_date(time) : format_timestamp(time));
  }
};

[[noreturn]] void refuse_list(std::string_view place, std::string_view fault) {
  throw Error{fmt::format("{}: {} {}. Fix the file; it was not changed.", kListPath, place, fault)};
}

template <class Record>
Record read_strictly(const json::value& value, std::string_view place) {
  if (!value.is_object()) refuse_list(place, "must be a JSON object");
  return from_json<StoredList, Record>(value, [&](std::string_view key, std::string_view wanted) {
    // Accept "", which people write for a date or state that they leave blank.
    if (json_at(value, key) != "")
      refuse_list(place, fmt::format("needs {} for \"{}\"", wanted, key));
  });
}

/// Names an entry for an error, and refuses one that has no id.
std::string place_of_entry(const json::value& entry, std::size_t index, std::string_view section) {
  const std::string id = json_text(entry, "id");
  if (!id.empty()) return fmt::format("the entry for '{}'", id);
  const std::string place = fmt::format("entry {} of \"{}\"", index + 1, section);
  read_strictly<Entry>(entry, place);
  refuse_list(place, "has no \"id\"");
}

/// The depth of entries in `keyed_by_id`'s JSON: the list is 0, and its sections are 1.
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
    whole[section] =
        json_list(whole[section].as_object(), [](auto& entry) { return entry.value(); });
  }
  return parse_list(json::serialize(whole));
}

const json::value& member_or_null(const json::value& object, std::string_view key) {
  static const json::value null;
  const json::value* found = object.is_object() ? object.get_object().if_contains(key) : nullptr;
  return found == nullptr ? null : *found;
}

/// A three-way merge. Null means absent.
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

class PresentIds {
 public:
  PresentIds(const std::vector<Rename>& renames, std::initializer_list<const History*> histories) {
    for (const Rename& rename : renames) renames_.emplace(rename.from, &rename);
    for (const History* history : histories) {
      if (history == nullptr) continue;
      for (const Test& test : history->tests) {
        if (renames_.contains(test.id)) taken_again_.insert(test.id);
        if (!test.package.empty()) in_packages_.emplace(test.plain_id(), &test);
      }
    }
  }

  [[nodiscard]] std::string of(const std::string& id, std::optional<Timestamp> since,
                               std::string_view file) const {
    for (auto [one, end] = renames_.equal_range(id); one != end; ++one) {
      const bool is_last_bearer = std::next(one) == end && !taken_again_.contains(id);
      if (!since || *since <= one->second->at || is_last_bearer) return one->second->now;
    }
    const Test* holder = nullptr;
    for (auto [one, end] = in_packages_.equal_range(id); one != end; ++one) {
      const Test* test = one->second;
      if (is_within(file, test->package) &&
          (holder == nullptr || test->package.size() > holder->package.size()))
        holder = test;
    }
    if (holder != nullptr) return holder->id;
    // The entry's id may have a package suffix that the history never needed.
    const std::string_view plain = std::string_view{id}.substr(0, id.rfind(" ["));
    for (auto [one, end] = in_packages_.equal_range(plain); one != end; ++one) {
      if (id_in_package(plain, one->second->package) == id) return one->second->id;
    }
    return id;
  }

 private:
  /// Oldest first for each id.
  std::multimap<std::string_view, const Rename*> renames_;
  std::set<std::string_view> taken_again_;
  std::unordered_multimap<std::string_view, const Test*> in_packages_;
};

}  // namespace

bool Entry::covers_variant(std::string_view variant) const {
  return variants.empty() || is_among(variant, variants);
}

bool Entry::lists_signature(std::string_view signature) const {
  return is_among(signature, signatures);
}

const Entry* List::find(std::string_view id) const {
  const auto found = tests.find(id);
  return found == tests.end() ? nullptr : &found->second;
}

std::map<std::string, Timestamp, std::less<>> List::release_dates() const {
  std::map<std::string, Timestamp, std::less<>> dates;
  for (const auto& [id, release] : released) dates.emplace(id, release.date);
  return dates;
}

List parse_list(std::string_view text) {
  if (trim(text).empty()) return {};
  const json::value stored = parse_json(text, kListPath);
  if (const auto version = json_integer(stored, "version").value_or(0); version > kListVersion) {
    throw Error{fmt::format(
        "{} is version {}, and this flaky-detector reads version {}. Upgrade flaky-detector; the "
        "file was not changed.",
        kListPath, version, kListVersion)};
  }
  const auto file = read_strictly<ListFile>(stored, "the top level");
  List list{.other_keys = file.other_keys};
  for (std::size_t index = 0; index < file.tests.size(); ++index) {
    const std::string place = place_of_entry(file.tests[index], index, "tests");
    const auto entry = read_strictly<Entry>(file.tests[index], place);
    if (entry.failures > entry.runs) refuse_list(place, "has more \"failures\" than \"runs\"");
    if (!list.tests.emplace(entry.id, entry).second)
      refuse_list("the top level", fmt::format("lists '{}' twice", entry.id));
  }
  for (std::size_t index = 0; index < file.released.size(); ++index) {
    const json::value& item = file.released[index];
    const std::string place = place_of_entry(item, index, "released");
    auto [id, release] = read_strictly<NamedRelease>(item, place);
    if (json_text(item, "date").empty()) refuse_list(place, "has no \"date\" of release");
    list.released[known_secrets().mask_name(id)] = std::move(release);
  }
  // Mask secrets in ids, so that an entry from before a secret was known still matches.
  for (Entry entry : transformed(list.tests, [](const auto& each) { return each.second; })) {
    const std::string written = std::exchange(entry.id, known_secrets().mask_name(entry.id));
    if (list.tests.emplace(entry.id, entry).second) list.tests.erase(written);
  }
  return list;
}

List read_list(source::SourceTree& tree) {
  return parse_list(tree.read(std::string{kListPath}).value_or(""));
}

std::string format_list(const List& list) {
  ListFile file{.other_keys = list.other_keys};
  for (const auto& [id, entry] : list.tests) file.tests.push_back(to_json<StoredList>(entry));
  for (const auto& release : list.released)
    file.released.push_back(to_json<StoredList>(NamedRelease{release}));
  return pretty_json(to_json<StoredList>(file));
}

std::string format_list_like(const List& list, std::string_view old_text) {
  return replace_all(format_list(list), "\n", contains(old_text, "\r\n") ? "\r\n" : "\n");
}

std::string describe(const Entry& entry) {
  std::string words = entry.date ? "quarantined since " + format_date(*entry.date) : "quarantined";
  if (entry.state == State::marked) words += ", retried";
  if (entry.state == State::trial) words += ", on trial without its marker";
  return words;
}

List merge_lists(const List& ancestor, const List& ours, const List& persons) {
  return from_keyed(
      merge_values(keyed_by_id(ancestor), keyed_by_id(ours), keyed_by_id(persons), 0).as_object());
}

FollowedList follow_renames(const List& list, const std::vector<Rename>& renames,
                            std::initializer_list<const History*> histories) {
  FollowedList followed{list};
  if (list.tests.empty() && list.released.empty()) return followed;
  const PresentIds present{renames, histories};
  std::map<std::string, std::string> new_ids;
  for (const auto& [id, entry] : list.tests) new_ids[id] = present.of(id, entry.date, entry.file);
  std::vector<Entry> moved;
  for (const auto& [id, now] : new_ids) {
    // If the test already has an entry under its new id, that entry wins.
    const auto other = new_ids.find(now);
    if (other != new_ids.end() && other->second == now) continue;
    if (!followed.former_ids.emplace(now, id).second) continue;
    moved.push_back(std::move(followed.list.tests.extract(id).mapped()));
    moved.back().id = now;
  }
  for (const Entry& entry : moved) followed.list.tests[entry.id] = entry;
  for (const auto& [id, release] : list.released) {
    const std::string now = present.of(id, release.date, "");
    if (now != id && followed.list.released.emplace(now, release).second)
      followed.list.released.erase(id);
  }
  return followed;
}

}  // namespace flaky::quarantine
