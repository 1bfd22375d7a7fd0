#pragma once

#include <cstdint>
#include <cstdlib>
#include <set>
#include <string_view>

#include "history/stored.hpp"
#include "reports/inputs.hpp"
#include "support/text.hpp"

namespace flaky::fuzz {

inline constexpr Limits kLimits{
    .report_bytes = kMegabyte, .archive_bytes = 4 * kMegabyte, .archive_entries = 100};

inline void require(bool holds) {
  if (!holds) std::abort();
}

inline std::string_view as_text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// What the rest of the program takes for granted of any history.
inline void check_history(const History& history) {
  std::set<std::string_view> ids;
  for (const Test& test : history.tests) {
    require(ids.insert(test.id).second && test.id == clean_line(test.id));
    require(test.name_offset <= test.id.size());
    require(test.passed_after == kNoTest || test.passed_after < history.tests.size());
  }
  for (const Run& run : history.runs) {
    run.ran.united(run.skipped).for_each([&](TestIndex test) { require(test < ids.size()); });
    require(run.ran.without(run.skipped) == run.ran);
    for (const Incident& incident : run.incidents) {
      require(run.ran.contains(incident.test) && incident.signature < history.signatures.size());
    }
  }
}

/// Reading never throws, and what it gives can be stored and read back.
inline void check_artifact(std::string_view bytes, std::string_view name) {
  const auto reading = reports::read_artifact(bytes, name, {.id = "1"}, "", kLimits);
  check_history(reading.history);
  require(reading.unreadable == 0 || reading.history.runs.at(0).damaged);
  const History stored = history::decode(history::encode(reading.history), "stored", {});
  require(stored.runs.size() == reading.history.runs.size());
}

}  // namespace flaky::fuzz
