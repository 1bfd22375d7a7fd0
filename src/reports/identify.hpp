#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "reports/report.hpp"
#include "support/flat_tables.hpp"

namespace flaky::reports {

/// Assigns a number to each test id. Reports usually list tests in the same order, so each id
/// remembers its successor, and most lookups take one comparison.
class TestIds {
 public:
  using Number = std::uint32_t;

  Number find(std::string_view classname, std::string_view name);

  /// `classname::name`, clean, bounded and with secrets masked.
  [[nodiscard]] std::string_view id(Number number) const { return entries_[number].id; }
  [[nodiscard]] std::uint32_t name_offset(Number number) const {
    return entries_[number].name_offset;
  }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

  /// Returns false if the id has been claimed since the last `release_all`.
  bool claim(Number number);
  void release_all() { ++round_; }

  /// How often a name was not valid UTF-8.
  [[nodiscard]] std::size_t garbled() const { return garbled_; }

 private:
  struct Entry {
    std::string_view id;
    std::uint32_t name_offset = 0;
    Number successor = 0;
    std::uint32_t claimed_in = 0;

    [[nodiscard]] bool is(std::string_view classname, std::string_view name) const;
  };

  /// Both write the id to `scratch_`, and return the offset of the test's name in it.
  std::uint32_t spell(std::string_view classname, std::string_view name);
  std::uint32_t spell_without_secrets(std::string_view classname, std::string_view name);
  Number look_up(std::string_view classname, std::string_view name);

  std::vector<Entry> entries_;
  std::deque<std::string> texts_;
  IdMap<Number> numbers_;
  /// For each id with a masked secret, a sequence number for each raw name that maps to it.
  std::map<std::string, std::map<std::string, std::size_t>> masked_rows_;
  std::string scratch_;
  std::size_t garbled_ = 0;
  Number last_ = 0;
  std::uint32_t round_ = 1;
};

/// Leaves one case per test, each with a unique id. Cases that share a name are joined if the
/// runner's dialect or the step's success proves them attempts of one test. Otherwise they get
/// distinct names.
void identify(Report& report, TestIds& ids, bool step_succeeded = false);

}  // namespace flaky::reports
