#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "judge/policy.hpp"
#include "judge/slot_set.hpp"
#include "model/history.hpp"

namespace flaky::judge {

/// A line of commits: the default branch, or one pull request or other branch.
using Change = std::uint32_t;
inline constexpr Change kDefaultBranch = 0;
/// Runs with the same number tested the same code.
using Code = std::uint32_t;
inline constexpr Code kUnknownCode = 0;

/// The runs of one workflow and variant, whose outcomes can be compared.
struct Lane {
  std::string variant;
  std::string workflow;
  SlotRange slots;
  /// Those inside the latest window.
  SlotRange latest;
};

struct SlotFacts {
  RunIndex run = 0;
  Timestamp time{};
  std::uint32_t lane = 0;
  Change change = kDefaultBranch;
  Code code = kUnknownCode;
  /// It names a commit, branch or pull request. Other runs pass for the default branch's.
  bool described = false;
  /// It can show that a test is flaky, but counts in no rate, cost or blame.
  bool provoked = false;
  /// Neighbours in its lane.
  Slot previous_on_change = kNoSlot;
  Slot next_on_change = kNoSlot;
  Slot previous_on_default = kNoSlot;
  Slot next_on_default = kNoSlot;
};

/// How the runs of a history stand to each other.
class RunTable {
 public:
  RunTable(const History& history, const Policy& policy);

  const SlotFacts& operator[](Slot slot) const { return facts_[slot]; }
  [[nodiscard]] Slot size() const { return static_cast<Slot>(facts_.size()); }
  [[nodiscard]] const std::vector<Lane>& lanes() const { return lanes_; }
  [[nodiscard]] const Lane& lane_of(Slot slot) const { return lanes_[facts_[slot].lane]; }
  /// Ascending. Empty for `kUnknownCode`.
  [[nodiscard]] const std::vector<Slot>& slots_of(Code code) const { return code_slots_[code]; }
  /// The part of `range`, which is within one lane, from `time` on.
  [[nodiscard]] SlotRange since(SlotRange range, Timestamp time) const;
  [[nodiscard]] bool is_latest(Slot slot) const { return slot >= lane_of(slot).latest.begin; }
  [[nodiscard]] const std::vector<Slot>& provoked_slots() const { return provoked_; }
  /// The share of runs that are the default branch's.
  [[nodiscard]] double default_share() const { return default_share_; }

  // These also take a run from outside the history.
  [[nodiscard]] const Lane* find_lane(const RunInfo& run) const;
  [[nodiscard]] std::optional<Change> find_change(const RunInfo& run) const;

  std::string default_branch;
  Days window;
  Timestamp window_start{};
  Timestamp window_end{};

 private:
  /// Empty for the default branch.
  [[nodiscard]] std::string change_name(const RunInfo& run) const;
  /// A run that names no workflow belongs to its variant's, if there is just one.
  [[nodiscard]] const std::string& workflow_of(const RunInfo& run) const;
  void sort_into_lanes(const History& history);
  void number_changes_and_code(const History& history);
  void link_neighbours(const Lane& lane);

  std::vector<SlotFacts> facts_;
  std::vector<Lane> lanes_;
  std::vector<Slot> provoked_;
  std::vector<std::vector<Slot>> code_slots_;
  std::map<std::string, Change> changes_;
  std::map<std::string, std::int64_t> pull_of_branch_;
  std::map<std::string, std::string> only_workflow_;
  double default_share_ = 1;
};

}  // namespace flaky::judge
