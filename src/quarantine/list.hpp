#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/findings.hpp"
#include "model/quarantine.hpp"
#include "model/time.hpp"
#include "source/source_tree.hpp"
#include "support/json.hpp"

namespace flaky::quarantine {

/// A quarantined test. Only `id` is required.
struct Entry {
  std::string id;
  /// Empty for every variant.
  std::vector<std::string> variants;
  /// The errors it is known to flake with. Empty where a person listed it without any.
  std::vector<std::string> signatures;
  /// When the quarantine was proposed.
  std::optional<Timestamp> date;
  /// The owners as CODEOWNERS writes them, separated by spaces.
  std::string owner;
  /// Where its definition was found.
  std::string file;
  /// Its failure rate when it was proposed.
  std::uint32_t failures = 0;
  std::uint32_t runs = 0;
  State state = State::listed;
  /// When its state last changed; absent until it does.
  std::optional<Timestamp> state_date;
  /// The details needed to remove our marker. Empty if we placed none.
  json::object marker;
  /// Trials that ended with the marker going back.
  std::uint32_t failed_trials = 0;
  /// How often the test was quarantined again after a release.
  std::uint32_t relapses = 0;
  /// Keys that people added.
  json::object other_keys;

  [[nodiscard]] bool covers_variant(std::string_view variant) const;
  [[nodiscard]] bool lists_signature(std::string_view signature) const;
  bool operator==(const Entry&) const = default;
};

struct Release {
  Timestamp date{};
  std::uint32_t relapses = 0;
  json::object other_keys;
  bool operator==(const Release&) const = default;
};

struct List {
  /// Both by id.
  std::map<std::string, Entry, std::less<>> tests;
  std::map<std::string, Release, std::less<>> released;
  json::object other_keys;

  /// Null for a test that is not quarantined.
  [[nodiscard]] const Entry* find(std::string_view id) const;
  /// For `judge::Policy::released`.
  [[nodiscard]] std::map<std::string, Timestamp, std::less<>> release_dates() const;
  bool operator==(const List&) const = default;
};

/// Blank text is an empty list. A damaged list, or one from a newer version, throws an `Error`.
List parse_list(std::string_view text);
/// The list at `kListPath`; empty where there is none.
List read_list(source::SourceTree& tree);
std::string format_list(const List& list);
/// With the line ends of the text that it replaces.
std::string format_list_like(const List& list, std::string_view old_text);

/// A few words for `TestNotes::quarantine`, such as "quarantined since 2026-03-02".
std::string describe(const Entry& entry);

/// A three-way merge, key by key. If both sides changed a key, the person's value wins, but an
/// entry that we dropped stays dropped.
List merge_lists(const List& ancestor, const List& ours, const List& persons);

/// A list with its ids updated for renamed tests.
struct FollowedList {
  List list;
  /// The old id of each renamed entry, by its new id.
  std::map<std::string, std::string, std::less<>> former_ids;
};

/// Applies to each entry the renames since its `date`, so an entry for a newer test with the old
/// name stays. An entry from before its test had a namesake goes to the package that holds its
/// `file`. Any of `histories` may be null.
FollowedList follow_renames(const List& list, const std::vector<Rename>& renames,
                            std::initializer_list<const History*> histories);
inline FollowedList follow_renames(const List& list, const Findings& findings) {
  return follow_renames(list, findings.renames, {&findings.history});
}

}  // namespace flaky::quarantine
