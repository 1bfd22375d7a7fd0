#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/quarantine.hpp"
#include "model/time.hpp"
#include "quarantine/evidence.hpp"
#include "quarantine/hidden_state.hpp"
#include "quarantine/list.hpp"
#include "source/source_tree.hpp"

namespace flaky::quarantine {

inline constexpr std::string_view kQuarantineBranch = "flaky-quarantine";

struct Rules {
  /// Wildcards for the ids or files of tests that are never added.
  std::vector<std::string> exclude;
  /// With 0, tests are listed and no source is edited.
  int retries = 2;
  /// Tests that one pull request adds.
  std::size_t max_additions = 25;
  /// How long a marker stays on before the test is tried without it.
  Days trial_after{30};
  /// When a quarantine is pointed out as old.
  Days old_after{90};
};

/// One test in the quarantine, or on its way in or out.
struct Item : TestStep {
  /// The entry after the change; for a test that leaves, before it.
  Entry entry;
  /// Our marker is in a settings file, and has the test's old name.
  bool marker_is_stale = false;
  /// For `release`.
  Timestamp released_at{};

  [[nodiscard]] const std::string& listed_id() const {
    return former_id.empty() ? entry.id : former_id;
  }
  [[nodiscard]] bool leaves() const { return move == Move::release || move == Move::drop; }
};

struct Plan {
  /// The base branch's list as written, the same list after following renames and moves, and the
  /// list after this plan.
  List written;
  List base;
  List list;
  /// Listed tests by id, and then additions, costliest first.
  std::vector<Item> items;
  std::vector<LeftOut> left_out;
  std::vector<Alert> alerts;
  /// Notes from placing markers, such as that a plugin seems to be missing.
  std::set<std::string> notes;
  /// Sources and the list, by path. Empty where nothing changes.
  std::vector<source::FileEdit> edits;
};

/// A change that the open pull request proposes already.
struct Pending {
  /// Absent for a test that leaves.
  std::optional<Entry> entry;
  std::optional<Timestamp> released_at;
};
using PendingChanges = std::map<std::string, Pending, std::less<>>;

/// The changes from `was` to `proposed`, except for tests that `base` has changed since.
PendingChanges pending_changes(const List& was, const List& proposed, const List& base);

struct PlanInputs {
  Rules rules;
  std::string tests_root;
  /// The end of the latest window, which dates what is written to the list.
  Timestamp today{};
  /// The real time, used to expire rejections.
  Timestamp now{};
  bool history_complete = true;
  /// The changes take effect at a merge, at a time that is not known yet.
  bool by_pull_request = false;
  PastProposals past;
  PendingChanges pending;
  /// Entries and files that people have edited on the branch. Their pending changes are left alone.
  std::set<std::string> held_tests;
  std::set<std::string> held_files;
};

/// Decides what becomes of each test, as docs/quarantine.md describes. Only reads `tree`.
Plan make_plan(const Evidence& evidence, source::SourceTree& tree, const List& base,
               const PlanInputs& inputs);

// `evidence` must outlive a report. The caller fills in URLs and tracking issues.

/// Its tests are the plan's items, in their order.
Report report_of(const Plan& plan, const Evidence& evidence);
/// Only these tests, and the alerts about them.
Report report_of(const std::vector<const Item*>& items, const Plan& plan, const Evidence& evidence);

}  // namespace flaky::quarantine
