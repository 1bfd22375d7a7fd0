#pragma once

#include <algorithm>
#include <concepts>
#include <functional>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/enum_names.hpp"
#include "support/json.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

/// Describes a JSON record's fields once, for both reading and writing. A schema is a struct with
/// one `fields` function for each type of record in a format:
///
///     struct Stored {
///       static void fields(auto& field, Flake& flake) {
///         field("test", flake.test);
///         field("failures", flake.rate.failures);
///         field.optional("command", flake.command);           // Not written if empty or zero.
///         field.when(flake.line > 0, "file", flake.file);     // Written only then; always read.
///         field.others(flake.other_keys);                     // Keeps keys that are not named.
///       }
///     };
///
/// A member may be text, a number, a flag, a `NamedEnum`, a `Timestamp` (to the second), a
/// `json::object`, another record, or an optional, vector, set or text-keyed map of those. A map is
/// an object, or a list of records where the schema has `fields` for `std::pair<Key, Value>`.
///
/// To store a type in another way, give the schema `json::value write(const Type&)` and
/// `bool read(const json::value&, Type&)`, which returns whether the value could be read.
namespace flaky {

/// Called with the key of an unreadable value and the expected type, such as "a whole number".
using OnBadValue = std::function<void(std::string_view key, std::string_view wanted)>;

namespace json_record {

template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <class T>
concept Map = requires { typename T::mapped_type; };

/// What a list or a map holds. A map's key is not const here, so that it can be read.
template <class T>
struct Item {
  using Type = typename T::value_type;
};
template <Map T>
struct Item<T> {
  using Type = std::pair<typename T::key_type, typename T::mapped_type>;
};

template <class T, class Schema>
concept RecordOf = requires(int field, T record) { Schema::fields(field, record); };
template <class T, class Schema>
concept StoredAsObject = Map<T> && !RecordOf<typename Item<T>::Type, Schema>;

template <class T>
std::string wanted() {
  if constexpr (Optional<T>) {
    return wanted<typename T::value_type>();
  } else if constexpr (NamedEnum<T>) {
    const auto names = names_of(T{});
    return join({names.begin(), names.end() - 1}, ", ") + " or " + names.back();
  } else if constexpr (std::same_as<T, bool>) {
    return "true or false";
  } else if constexpr (std::integral<T>) {
    return std::unsigned_integral<T> ? "a whole number of at least 0" : "a whole number";
  } else if constexpr (std::floating_point<T>) {
    return "a number";
  } else if constexpr (std::same_as<T, std::string>) {
    return "text";
  } else if constexpr (std::same_as<T, Timestamp>) {
    return "a date such as 2026-03-02";
  } else if constexpr (std::ranges::range<T> && !Map<T>) {
    return std::same_as<typename T::value_type, std::string> ? "a list of texts" : "a list";
  } else {
    return "an object";
  }
}

template <class Schema>
class Writer {
 public:
  void operator()(std::string_view key, const auto& member) { object_[key] = write(member); }
  void when(bool written, std::string_view key, const auto& member) {
    if (written) (*this)(key, member);
  }
  template <class T>
  void optional(std::string_view key, const T& member) {
    if constexpr (std::ranges::range<T>) {
      when(!member.empty(), key, member);
    } else {
      when(static_cast<bool>(member), key, member);
    }
  }
  void others(const json::object& members) { object_.insert(members.begin(), members.end()); }

  template <class T>
  static json::value write(const T& value) {
    if constexpr (requires { Schema::write(value); }) {
      return Schema::write(value);
    } else if constexpr (RecordOf<T, Schema>) {
      Writer fields;
      // `fields` takes a mutable record for the reader's sake. The writer does not modify it.
      Schema::fields(fields, const_cast<T&>(value));
      return std::move(fields.object_);
    } else if constexpr (Optional<T>) {
      return value ? write(*value) : json::value{};
    } else if constexpr (NamedEnum<T>) {
      return json::value(name_of(value));
    } else if constexpr (std::same_as<T, Timestamp>) {
      return json::value(format_timestamp(value));
    } else if constexpr (std::constructible_from<json::value, T>) {
      return json::value(value);
    } else if constexpr (StoredAsObject<T, Schema>) {
      json::object object;
      for (const auto& [key, item] : value) object[key] = write(item);
      return object;
    } else {
      json::array list;
      for (const auto& item : value) list.push_back(write<typename Item<T>::Type>(item));
      return list;
    }
  }

 private:
  json::object object_;
};

template <class Schema>
class Reader {
 public:
  Reader(const json::object& object, const OnBadValue& on_bad_value)
      : object_{object}, on_bad_value_{on_bad_value} {}

  template <class T>
  void operator()(std::string_view key, T& member) {
    named_.push_back(key);
    const json::value* value = object_.if_contains(key);
    if (value == nullptr || value->is_null() || read(*value, member, on_bad_value_)) return;
    if (on_bad_value_) on_bad_value_(key, wanted<T>());
  }
  void when(bool /*written*/, std::string_view key, auto& member) { (*this)(key, member); }
  void optional(std::string_view key, auto& member) { (*this)(key, member); }
  void others(json::object& members) { others_ = &members; }

  /// Returns whether all of `value` could be read.
  template <class T>
  static bool read(const json::value& value, T& into, const OnBadValue& on_bad_value) {
    if constexpr (requires { Schema::read(value, into); }) {
      return Schema::read(value, into);
    } else if constexpr (RecordOf<T, Schema>) {
      if (value.is_object()) Reader{value.get_object(), on_bad_value}.read_fields(into);
      return value.is_object();
    } else if constexpr (Optional<T>) {
      typename T::value_type item{};
      return read(value, item, on_bad_value) && take(std::optional{std::move(item)}, into);
    } else if constexpr (NamedEnum<T>) {
      return take(value_named<T>(json_text(value, "")), into);
    } else if constexpr (std::same_as<T, Timestamp>) {
      return take(parse_timestamp(json_text(value, "")), into);
    } else if constexpr (std::same_as<T, json::object>) {
      return take(value.if_object(), into);
    } else if constexpr (std::constructible_from<json::value, T>) {
      return take(json::try_value_to<T>(value), into);
    } else {
      return read_items(value, into, on_bad_value);
    }
  }

 private:
  static bool take(const auto& found, auto& into) {
    if (found) into = *found;
    return static_cast<bool>(found);
  }

  void read_fields(auto& record) {
    Schema::fields(*this, record);
    if (others_ == nullptr) return;
    for (const auto& member : object_) {
      if (std::ranges::count(named_, std::string_view{member.key()}) == 0) others_->insert(member);
    }
  }

  template <class T>
  static bool read_items(const json::value& value, T& into, const OnBadValue& on_bad_value) {
    bool whole = StoredAsObject<T, Schema> ? value.is_object() : value.is_array();
    if (!whole) return false;
    const auto add = [&](const json::value& stored, auto& part, auto& item) {
      if (read(stored, part, on_bad_value)) {
        into.insert(into.end(), std::move(item));
      } else {
        whole = false;
      }
    };
    if constexpr (StoredAsObject<T, Schema>) {
      for (const auto& member : value.get_object()) {
        typename Item<T>::Type item{member.key(), {}};
        add(member.value(), item.second, item);
      }
    } else {
      for (const json::value& stored : value.get_array()) {
        typename Item<T>::Type item{};
        add(stored, item, item);
      }
    }
    return whole;
  }

  const json::object& object_;
  const OnBadValue& on_bad_value_;
  std::vector<std::string_view> named_;
  json::object* others_ = nullptr;
};

}  // namespace json_record

/// Keys are written in the order of the schema's `fields`.
template <class Schema>
json::value to_json(const auto& record) {
  return json_record::Writer<Schema>::write(record);
}

/// A member keeps its default where its key is missing or null, or its value cannot be read. An
/// item that cannot be read is left out of its list or map.
template <class Schema, class Record>
Record from_json(const json::value& value, const OnBadValue& on_bad_value = {}) {
  Record record{};
  json_record::Reader<Schema>::read(value, record, on_bad_value);
  return record;
}

}  // namespace flaky
