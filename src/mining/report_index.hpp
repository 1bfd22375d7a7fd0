#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "mining/mined.hpp"
#include "model/findings.hpp"

namespace flaky::mining {

/// Finds the reports that speak of a test.
class ReportIndex {
 public:
  /// Keeps references to both. `ranked` has its particulars.
  ReportIndex(std::span<const Mined> ranked, const History& history);

  /// The best few reports that name the test or quote an error that it flakes with.
  [[nodiscard]] std::vector<LinkedReport> reports_of(const Verdict& verdict) const;

 private:
  struct Entry {
    const Mined* mined = nullptr;
    std::string text;
    std::vector<std::uint64_t> words;
  };

  /// Those that hold the rarest of `words`.
  [[nodiscard]] std::span<const std::size_t> candidates(std::span<const std::uint64_t> words) const;
  [[nodiscard]] std::vector<std::size_t> naming(const Test& test) const;
  [[nodiscard]] std::vector<std::size_t> quoting(std::string_view signature) const;

  const History& history_;
  std::vector<Entry> entries_;
  std::unordered_map<std::uint64_t, std::vector<std::size_t>> by_word_;
  /// By a name without its parameters: one class that has such a test, and whether others do.
  std::unordered_map<std::string_view, std::pair<std::string_view, bool>> names_;
};

}  // namespace flaky::mining
