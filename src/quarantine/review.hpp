#pragma once

#include <optional>
#include <string>
#include <vector>

#include "quarantine/evidence.hpp"
#include "quarantine/plan.hpp"

namespace flaky::quarantine {

/// The quarantine's rules for one test at a time. `Planner` applies the caps and people's edits.
class Review {
 public:
  Review(const Evidence& evidence, SourceFacts& facts, const List& base, const PlanInputs& inputs)
      : evidence_{evidence}, facts_{facts}, base_{base}, given_{inputs} {}

  /// Returns an unchanged item with the test's source location.
  [[nodiscard]] Item locate(const Entry& entry) const;
  /// The next step of a listed test.
  [[nodiscard]] Item next_step(const Entry& entry) const;
  [[nodiscard]] std::vector<Alert> alerts(const Entry& entry) const;

  /// The addition of a flaky test, as yet without a marker.
  [[nodiscard]] Item addition(const Verdict& verdict) const;
  [[nodiscard]] bool is_excluded(const Item& item) const;
  /// Why the test counts as renamed or deleted; nothing where it does not.
  [[nodiscard]] std::optional<std::string> why_gone(const Entry& entry) const;
  /// Whether the test has flaked in code as new as its release. True if it was never released.
  [[nodiscard]] bool flaked_since_release(const std::string& id) const;

 private:
  /// Empty where the open pull request proposes nothing for the test.
  [[nodiscard]] Pending pending_for(const std::string& id) const;
  void step_under_marker(Item& item) const;
  void step_under_watch(Item& item) const;
  bool record_cover(Item& item, const Cover& cover) const;
  void widen(Item& item) const;
  [[nodiscard]] std::optional<Timestamp> merged_at(const Entry& entry) const;
  [[nodiscard]] std::optional<Timestamp> watched_since(const Entry& entry) const;
  [[nodiscard]] bool has_neighbours_in_source(const Test& test) const;

  const Evidence& evidence_;
  SourceFacts& facts_;
  const List& base_;
  const PlanInputs& given_;
};

}  // namespace flaky::quarantine
