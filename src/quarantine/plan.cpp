#include "quarantine/plan.hpp"

#include <algorithm>
#include <utility>

#include "quarantine/review.hpp"
#include "source/codeowners.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::quarantine {
namespace {

/// How long a release stays in the list. It must outlast the old failures that it cancels, and a
/// relapse is recognised only within this time.
constexpr Days kReleaseKept{365};

void record_placement(Item& item, const source::Placement& placement,
                      std::set<std::string>& notes) {
  item.entry.marker.clear();
  item.entry.state = State::listed;
  notes.insert(placement.notes.begin(), placement.notes.end());
  item.reason = placement.refusal;
  if (placement.marker) {
    record_marker(item.entry, *placement.marker, placement.normalised_code);
  } else if (placement.retries_already) {
    item.entry.state = State::marked;
  }
}

void place_markers(Plan& plan, const Evidence& evidence, bool wanted,
                   source::MarkerEditor& editor) {
  // By id, so that the edits stay the same when the ranking changes.
  std::map<std::string, Item*> to_mark;
  for (Item& item : plan.items) {
    if (item.move == Move::add || item.move == Move::restore_marker || item.marker_is_stale)
      to_mark[item.entry.id] = &item;
  }
  const auto tests =
      transformed(to_mark, [&](auto& one) { return evidence.test_of(one.second->entry); });
  const auto placements =
      wanted ? editor.place(tests)
             : std::vector(tests.size(), source::Placement{.refusal = "retries are turned off"});
  auto placement = placements.begin();
  for (const auto& [id, item] : to_mark) record_placement(*item, *placement++, plan.notes);
}

/// Cancels the removal of a marker that is stuck or still needed. A test's parameter cases share
/// one marker, so they go on trial together or not at all.
void keep_marker(const std::vector<Item*>& leaving, bool stuck, Plan& plan) {
  for (Item* item : leaving) {
    const Entry& was = plan.base.tests.at(item->entry.id);
    if (stuck) plan.alerts.push_back({AlertKind::stuck_marker, was.id, was.date});
    if (item->move != Move::unmark && (item->move != Move::release || !stuck)) continue;
    item->move = Move::stay;
    item->entry = was;
  }
}

void remove_markers(Plan& plan, source::MarkerEditor& editor) {
  const auto key = [](const source::Marker& marker) {
    return std::pair{marker.file, marker.target};
  };
  std::map<std::pair<std::string, std::vector<std::string>>, std::vector<Item*>> leaving;
  std::set<std::pair<std::string, std::vector<std::string>>> needed;
  for (Item& item : plan.items) {
    const bool gives_up = item.move == Move::unmark || item.leaves() || item.marker_is_stale;
    const auto marker = marker_of(gives_up ? plan.base.tests.at(item.entry.id) : item.entry);
    if (marker && gives_up) leaving[key(*marker)].push_back(&item);
    if (marker && !gives_up) needed.insert(key(*marker));
  }
  std::vector<source::Marker> markers;
  for (const auto& [place, items] : leaving) {
    const auto marker = marker_of(plan.base.tests.at(items.front()->entry.id));
    if (!needed.contains(place)) markers.insert(markers.end(), items.size(), *marker);
  }
  const std::vector<source::Removal> removals = editor.remove(markers);
  auto removal = removals.begin();
  for (const auto& [place, items] : leaving) {
    if (needed.contains(place)) {
      keep_marker(items, false, plan);
      continue;
    }
    for (Item* item : items) {
      item->marker_lost = *removal++ == source::Removal::absent && item->move == Move::drop;
    }
    if (removal[-1] == source::Removal::stuck) keep_marker(items, true, plan);
  }
}

List list_after(const Plan& plan, Timestamp today) {
  List list = plan.written;
  for (const Item& item : plan.items) {
    if (item.move != Move::stay) list.tests.erase(item.listed_id());
  }
  if (std::ranges::count(plan.items, Move::stay, &Item::move) < std::ssize(plan.items))
    list.released = plan.base.released;
  for (const Item& item : plan.items) {
    if (item.move == Move::stay) continue;
    const std::string& id = item.entry.id;
    if (item.move == Move::add) list.released.erase(id);
    if (item.move == Move::release) list.released[id] = {item.released_at, item.entry.relapses};
    if (!item.leaves()) list.tests[id] = item.entry;
  }
  if (list != plan.written) {
    std::erase_if(list.released,
                  [&](const auto& each) { return today - each.second.date > kReleaseKept; });
  }
  return list;
}

/// Places and removes the markers that the plan's items call for, and fills in its list and edits.
/// An item whose marker cannot come off stays as it was.
void make_edits(Plan& plan, const Evidence& evidence, source::SourceTree& tree,
                const PlanInputs& inputs) {
  const auto retries = static_cast<unsigned>(inputs.rules.retries);
  source::MarkerEditor editor{tree, {inputs.tests_root, retries}, markers_of(plan.base)};
  place_markers(plan, evidence, retries > 0, editor);
  remove_markers(plan, editor);

  plan.list = list_after(plan, inputs.today);
  if (plan.list == plan.written) return;
  plan.edits = editor.edits();
  const std::string path{kListPath};
  auto before = tree.read(path);
  auto after = format_list_like(plan.list, before.value_or(""));
  plan.edits.push_back({path, std::move(before), std::move(after)});
  std::ranges::sort(plan.edits, {}, &source::FileEdit::path);
}

/// The most changes to listed tests in one pull request, whose body must have room to record each.
constexpr std::size_t kMostSteps = 500;

std::optional<Entry> entry_in(const List& list, std::string_view id) {
  const Entry* entry = list.find(id);
  return entry == nullptr ? std::nullopt : std::optional{*entry};
}

Move move_of(const Entry* was, const Pending& pending) {
  if (!pending.entry) return pending.released_at ? Move::release : Move::drop;
  if (was == nullptr) return Move::add;
  if (pending.entry->failed_trials > was->failed_trials) return Move::restore_marker;
  if (was->state == State::marked && pending.entry->state == State::trial) return Move::unmark;
  return pending.entry->variants == was->variants ? Move::record : Move::widen;
}

/// Filters `Review`'s proposals by the caps, and by what people have rejected or edited.
class Planner {
 public:
  Planner(const Evidence& evidence, source::SourceTree& tree, const List& written,
          FollowedList followed, const PlanInputs& inputs)
      : evidence_{evidence},
        given_{inputs},
        owners_{source::CodeOwners::read(tree)},
        plan_{.written = written, .base = std::move(followed.list)},
        former_ids_{std::move(followed.former_ids)},
        facts_{tree, inputs.tests_root, plan_.base},
        review_{evidence, facts_, plan_.base, given_} {}

  Plan decide() && {
    follow_tests();
    for (const auto& [id, entry] : plan_.base.tests) review_listed(entry);
    choose_additions();
    std::ranges::stable_sort(plan_.alerts, {}, &Alert::kind);
    return std::move(plan_);
  }

 private:
  /// Updates entries for renamed and moved tests, and carries over what earlier pull requests
  /// recorded.
  void follow_tests() {
    const auto pass_on = [&](const std::string& from, const std::string& to) {
      for (auto* times : {&given_.past.merged, &given_.past.turned_down}) {
        if (const auto found = times->find(entry_state(plan_.written, from)); found != times->end())
          times->emplace(entry_state(plan_.base, to), found->second);
      }
    };
    for (const auto& [id, former] : former_ids_) pass_on(former, id);
    for (const Rename& rename : evidence_.findings().renames) {
      const bool was_never_listed =
          plan_.base.find(rename.now) == nullptr && !plan_.base.released.contains(rename.now);
      if (was_never_listed) pass_on(rename.from, rename.now);
    }
    for (auto& [id, entry] : plan_.base.tests) {
      const bool moved = facts_.follow(evidence_.test_of(entry), entry, former_ids_.contains(id));
      if (moved && !entry.owner.empty()) entry.owner = join(owners_.owners_of(entry.file), " ");
    }
  }

  void leave_out(LeftOut::Why why, const std::string& id, Timestamp until = {}) {
    plan_.left_out.push_back({why, id, until});
  }

  bool note_if_turned_down(const std::string& id) {
    const auto found = given_.past.turned_down.find(entry_state(plan_.base, id));
    if (found == given_.past.turned_down.end()) return false;
    const Timestamp until = found->second + kRejectionLasts;
    if (given_.now < until) leave_out(LeftOut::Why::turned_down, id, until);
    return given_.now < until;
  }

  /// Whether a person has edited the test's entry, or its marker's file, on the quarantine branch.
  bool is_held(const Entry& entry) {
    if (given_.held_tests.contains(entry.id)) return true;
    if (given_.held_files.empty()) return false;
    const auto marker = marker_of(entry);
    return given_.held_files.contains(marker ? marker->file
                                             : facts_.file_to_mark(evidence_.test_of(entry)));
  }

  /// Returns the open pull request's change for the test, unless the history contradicts it.
  std::optional<Item> carried(const std::string& id) {
    const auto pending = given_.pending.find(id);
    if (pending == given_.pending.end()) return std::nullopt;
    const Entry* was = plan_.base.find(id);
    Item item = review_.locate(pending->second.entry ? *pending->second.entry : *was);
    item.move = move_of(was, pending->second);
    item.released_at = pending->second.released_at.value_or(Timestamp{});
    item.carried = true;
    const Status status = evidence_.status_of(item.test);
    if (status == Status::broken || (item.move == Move::release && status == Status::flaky &&
                                     !evidence_.proof_of_fix(item.entry))) {
      return std::nullopt;
    }
    return item;
  }

  void review_listed(const Entry& entry) {
    Item item = review_.next_step(entry);
    const auto former = former_ids_.find(entry.id);
    const bool has_followed = former != former_ids_.end() || entry != *plan_.written.find(entry.id);
    if (has_followed && item.move == Move::stay) item.move = Move::rename;
    const auto stay = [&] {
      item.move = Move::stay;
      item.entry = entry;
    };
    const bool held = is_held(entry);
    if (held || (!given_.history_complete && item.move == Move::stay)) {
      if (auto pending = carried(entry.id)) {
        if (pending->move != item.move || pending->entry != item.entry) item = std::move(*pending);
      } else if (item.move != Move::stay) {
        leave_out(LeftOut::Why::being_edited, entry.id);
        stay();
      }
    }
    if (item.move != Move::stay && note_if_turned_down(entry.id)) stay();
    if (item.move != Move::stay && given_.by_pull_request && ++steps_ > kMostSteps) stay();
    if (former != former_ids_.end()) item.former_id = former->second;
    const auto marker = marker_of(item.entry);
    item.marker_is_stale = has_followed && item.move != Move::stay && !item.leaves() && marker &&
                           facts_.names_another(*marker, evidence_.test_of(entry));
    if (!item.leaves()) std::ranges::move(review_.alerts(entry), std::back_inserter(plan_.alerts));
    plan_.items.push_back(std::move(item));
  }

  /// Flaky tests that are not listed: first those already proposed, then the costliest.
  std::vector<const Verdict*> candidates() {
    std::vector<const Verdict*> found;
    const auto id_of = [&](const Verdict* verdict) {
      return evidence_.history().tests[verdict->test].id;
    };
    for (const Verdict& verdict : evidence_.judgement().verdicts) {
      const std::string id = id_of(&verdict);
      if (plan_.base.find(id) != nullptr) continue;
      if (verdict.status == Status::broken) leave_out(LeftOut::Why::broken, id);
      if (verdict.status == Status::flaky && review_.flaked_since_release(id))
        found.push_back(&verdict);
    }
    std::ranges::stable_partition(
        found, [&](const Verdict* verdict) { return given_.pending.contains(id_of(verdict)); });
    return found;
  }

  std::optional<Item> consider(const Verdict& verdict) {
    Item item = review_.addition(verdict);
    const std::string id = item.entry.id;
    if (review_.is_excluded(item)) {
      leave_out(LeftOut::Why::excluded, id);
    } else if (review_.why_gone(item.entry)) {
      leave_out(LeftOut::Why::gone, id);
    } else if (!given_.pending.contains(id) && is_held(item.entry)) {
      leave_out(LeftOut::Why::being_edited, id);
    } else {
      item.entry.owner = join(owners_.owners_of(item.file), " ");
      return item;
    }
    return std::nullopt;
  }

  void choose_additions() {
    std::vector<Item> added;
    for (const auto& [id, pending] : given_.pending) {
      const bool judged_anew = evidence_.status_of(evidence_.index_of(id)) == Status::flaky;
      if (plan_.base.find(id) != nullptr || !pending.entry || judged_anew) continue;
      if (given_.history_complete && !is_held(*pending.entry)) continue;
      if (auto item = carried(id); item && !note_if_turned_down(id))
        added.push_back(std::move(*item));
    }
    for (const Verdict* verdict : candidates()) {
      const std::string& id = evidence_.history().tests[verdict->test].id;
      if (note_if_turned_down(id)) continue;
      // Tests past the cap are not looked up: on GitHub, each file read is a request.
      if (added.size() >= given_.rules.max_additions) {
        leave_out(review_.is_excluded({.entry = {.id = id}}) ? LeftOut::Why::excluded
                                                             : LeftOut::Why::over_cap,
                  id);
      } else if (auto item = consider(*verdict)) {
        added.push_back(std::move(*item));
      }
    }
    // Verdicts are stored costliest first, so sort by position.
    std::ranges::stable_sort(added, {}, [&](const Item& item) {
      const Verdict* verdict = evidence_.verdict_of(item.test);
      return verdict == nullptr ? PTRDIFF_MAX : verdict - evidence_.judgement().verdicts.data();
    });
    std::ranges::move(added, std::back_inserter(plan_.items));
  }

  const Evidence& evidence_;
  PlanInputs given_;
  source::CodeOwners owners_;
  Plan plan_;
  std::map<std::string, std::string, std::less<>> former_ids_;
  SourceFacts facts_;
  Review review_;
  std::size_t steps_ = 0;
};

}  // namespace

PendingChanges pending_changes(const List& was, const List& proposed, const List& base) {
  PendingChanges changes;
  for (const List* side : {&was, &proposed}) {
    for (const auto& [id, entry] : side->tests) {
      Pending change{entry_in(proposed, id)};
      if (change.entry == entry_in(was, id) || entry_state(was, id) != entry_state(base, id))
        continue;
      const auto release = proposed.released.find(id);
      if (!change.entry && release != proposed.released.end())
        change.released_at = release->second.date;
      changes[id] = std::move(change);
    }
  }
  return changes;
}

Plan make_plan(const Evidence& evidence, source::SourceTree& tree, const List& base,
               const PlanInputs& inputs) {
  Plan plan =
      Planner{evidence, tree, base, follow_renames(base, evidence.findings()), inputs}.decide();
  make_edits(plan, evidence, tree, inputs);
  return plan;
}

}  // namespace flaky::quarantine
