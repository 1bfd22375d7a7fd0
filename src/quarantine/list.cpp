#include "quarantine/list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "support/error.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::quarantine {
namespace {

constexpr std::uint32_t kListVersion = 1;
constexpr std::array<std::string_view, 3> kStateNames{"listed", "marked", "trial"};

/// Takes an object's known keys out one by one, which leaves the unknown ones.
class Fields {
 public:
  Fields(const json::value& value, std::string place) : place_{std::move(place)} {
    if (!value.is_object()) refuse("must be a JSON object");
    object_ = value.get_object();
  }

  [[noreturn]] void refuse(std::string_view fault) const {
    throw Error{
        fmt::format("{}: {} {}. Mend the file; it was not changed.", kListPath, place_, fault)};
  }

  std::string id() {
    std::string value = text("id");
    if (value.empty()) refuse("has no \"id\"");
    place_ = fmt::format("the entry for '{}'", value);
    return value;
  }

  std::string text(std::string_view key) {
    return json_text(take(key, json::kind::string, "text"), "");
  }

  json::array array(std::string_view key) {
    return json_array(take(key, json::kind::array, "a list"), "");
  }

  json::object object(std::string_view key) {
    const json::value value = take(key, json::kind::object, "an object");
    return value.is_null() ? json::object{} : value.get_object();
  }

  std::vector<std::string> texts(std::string_view key) {
    std::vector<std::string> values;
    for (const json::value& item : array(key)) {
      if (!item.is_string()) refuse_key(key, "a list of texts");
      values.push_back(json_text(item, ""));
    }
    return values;
  }

  std::uint32_t count(std::string_view key) {
    const auto value = json_integer(take(key, json::kind::int64, "a whole number"), "").value_or(0);
    if (!std::in_range<std::uint32_t>(value)) refuse_key(key, "a whole number of at least 0");
    return static_cast<std::uint32_t>(value);
  }

  std::optional<Timestamp> time(std::string_view key) {
    const std::string written = text(key);
    if (written.empty()) return std::nullopt;
    const auto value = parse_timestamp(written);
    if (!value) refuse_key(key, "a date such as 2026-03-02");
    return value;
  }

  [[nodiscard]] const json::object& rest() const { return object_; }

 private:
  [[noreturn]] void refuse_key(std::string_view key, std::string_view wanted) const {
    refuse(fmt::format("needs {} for \"{}\"", wanted, key));
  }

  json::value take(std::string_view key, json::kind kind, std::string_view wanted) {
    const json::value* found = object_.if_contains(key);
    if (found == nullptr) return nullptr;
    json::value value = *found;
    object_.stable_erase(key);
    if (!value.is_null() && value.kind() != kind) refuse_key(key, wanted);
    return value;
  }

  json::object object_;
  std::string place_;
};

Entry parse_entry(Fields fields) {
  Entry entry{.id = fields.id(),
              .variants = fields.texts("variants"),
              .signatures = fields.texts("signatures"),
              .date = fields.time("date"),
              .owner = fields.text("owner"),
              .file = fields.text("file"),
              .failures = fields.count("failures"),
              .runs = fields.count("runs"),
              .state_date = fields.time("state_date"),
              .marker = fields.object("marker"),
              .failed_trials = fields.count("failed_trials"),
              .relapses = fields.count("relapses")};
  if (entry.failures > entry.runs) fields.refuse("has more \"failures\" than \"runs\"");
  if (const std::string state = fields.text("state"); !state.empty()) {
    const auto found = std::ranges::find(kStateNames, state);
    if (found == kStateNames.end()) fields.refuse("needs listed, marked or trial for \"state\"");
    entry.state = static_cast<State>(found - kStateNames.begin());
  }
  entry.other_keys = fields.rest();
  return entry;
}

std::string format_time(Timestamp time) {
  return time == std::chrono::floor<Days>(time) ? format_date(time) : format_timestamp(time);
}

json::object entry_json(const Entry& entry) {
  json::object out{{"id", entry.id}};
  if (!entry.variants.empty()) out["variants"] = json::value_from(entry.variants);
  if (!entry.signatures.empty()) out["signatures"] = json::value_from(entry.signatures);
  if (entry.date) out["date"] = format_time(*entry.date);
  if (!entry.owner.empty()) out["owner"] = entry.owner;
  if (!entry.file.empty()) out["file"] = entry.file;
  if (entry.runs > 0) out.insert({{"failures", entry.failures}, {"runs", entry.runs}});
  if (entry.state != State::listed) out["state"] = name_of(entry.state);
  if (entry.state_date) out["state_date"] = format_time(*entry.state_date);
  if (!entry.marker.empty()) out["marker"] = entry.marker;
  if (entry.failed_trials > 0) out["failed_trials"] = entry.failed_trials;
  if (entry.relapses > 0) out["relapses"] = entry.relapses;
  out.insert(entry.other_keys.begin(), entry.other_keys.end());
  return out;
}

json::object release_json(const std::string& id, const Release& release) {
  json::object out{{"id", id}, {"date", format_time(release.date)}};
  if (release.relapses > 0) out["relapses"] = release.relapses;
  out.insert(release.other_keys.begin(), release.other_keys.end());
  return out;
}

}  // namespace

bool Entry::covers_variant(std::string_view variant) const {
  return variants.empty() || std::ranges::find(variants, variant) != variants.end();
}

bool Entry::lists_signature(std::string_view signature) const {
  return std::ranges::find(signatures, signature) != signatures.end();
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
  Fields top{parse_json(text, kListPath), "the top level"};
  if (const auto version = top.count("version"); version > kListVersion) {
    throw Error{fmt::format(
        "{} is version {}, and this flaky-detector reads version {}. Upgrade flaky-detector; the "
        "file was not changed.",
        kListPath, version, kListVersion)};
  }
  List list;
  std::size_t position = 0;
  for (const json::value& item : top.array("tests")) {
    Entry entry = parse_entry({item, fmt::format("entry {} of \"tests\"", ++position)});
    const std::string id = entry.id;
    if (!list.tests.emplace(id, std::move(entry)).second) {
      top.refuse(fmt::format("lists '{}' twice", id));
    }
  }
  position = 0;
  for (const json::value& item : top.array("released")) {
    Fields fields{item, fmt::format("entry {} of \"released\"", ++position)};
    const std::string id = fields.id();
    const auto date = fields.time("date");
    if (!date) fields.refuse("has no \"date\" of release");
    list.released[id] = {*date, fields.count("relapses"), fields.rest()};
  }
  list.other_keys = top.rest();
  return list;
}

List read_list(source::SourceTree& tree) {
  return parse_list(tree.read(std::string{kListPath}).value_or(""));
}

std::string format_list(const List& list) {
  json::array tests;
  for (const auto& [id, entry] : list.tests) tests.push_back(entry_json(entry));
  json::array released;
  for (const auto& [id, release] : list.released) released.push_back(release_json(id, release));

  json::object out{{"version", kListVersion}};
  out.insert(list.other_keys.begin(), list.other_keys.end());
  out["tests"] = std::move(tests);
  if (!released.empty()) out["released"] = std::move(released);
  return pretty_json(out);
}

std::string format_list_like(const List& list, std::string_view old_text) {
  return replace_all(format_list(list), "\n", contains(old_text, "\r\n") ? "\r\n" : "\n");
}

std::string_view name_of(State state) { return kStateNames.at(static_cast<std::size_t>(state)); }

std::string describe(const Entry& entry) {
  std::string words = entry.date ? "quarantined since " + format_date(*entry.date) : "quarantined";
  if (entry.state == State::marked) words += ", retried";
  if (entry.state == State::trial) words += ", on trial without its marker";
  return words;
}

}  // namespace flaky::quarantine
