#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "model/time.hpp"
#include "quarantine/list.hpp"

/// What a pull request or a tracking issue remembers, in a comment hidden at the top of its body.
namespace flaky::quarantine {

/// Ten hex digits that stand for `text`.
std::string short_digest(std::string_view text);
/// A digest of a test's id and its entry in the list, if it has one. Every change that we propose
/// gives the test another entry state.
std::string entry_state(const List& list, std::string_view id);

struct HiddenState {
  /// Each proposed change, from one entry state to another. Empty once we close the pull request.
  std::map<std::string, std::string> proposed;
  /// The entry states whose change a person removed from the pull request, and when we saw that.
  std::map<std::string, Timestamp> taken_out;
  /// The mentions, review requests and labels already made, which are never repeated.
  std::set<std::string> mentioned;
  std::set<std::string> reviewers;
  std::set<std::string> labels;
  /// For an issue: the digests of its tests' ids, and whether it was we who closed it.
  std::set<std::string> tests;
  bool closed_by_us = false;
};

/// Nothing where the body has none, or a damaged one.
std::optional<HiddenState> read_hidden_state(std::string_view body);
/// `body` with `hidden` on top, in place of any that it has there.
std::string with_hidden_state(std::string_view body, const HiddenState& hidden);

/// What earlier pull requests tell the next plan. The keys are entry states.
struct PastProposals {
  /// When a pull request that changed this state was last closed unmerged.
  std::map<std::string, Timestamp> turned_down;
  /// When this state reached the base branch.
  std::map<std::string, Timestamp> merged;

  /// `ended` is when the pull request was merged or closed; absent while it is open.
  void add(const HiddenState& hidden, std::optional<Timestamp> ended, bool was_merged);
};

}  // namespace flaky::quarantine
