#include "quarantine/edits.hpp"

#include <algorithm>
#include <utility>

#include "quarantine/source_facts.hpp"
#include "support/text.hpp"

namespace flaky::quarantine {
namespace {

/// A release outlasts the failures that it sets aside, and remembers a relapse for this long.
constexpr Days kReleaseKept{365};

void record_placement(Item& item, const source::Placement& placement,
                      std::set<std::string>& notes) {
  item.entry.marker.clear();
  item.entry.state = State::listed;
  notes.insert(placement.notes.begin(), placement.notes.end());
  item.reason = placement.refusal;
  if (placement.marker) {
    record_marker(item.entry, *placement.marker, placement.essence);
  } else if (placement.retries_already) {
    item.entry.state = State::marked;
  }
}

void place_markers(Plan& plan, const Evidence& evidence, bool wanted,
                   source::MarkerEditor& editor) {
  // By id, so that the edits stay the same when the ranking changes.
  std::map<std::string, Item*> to_mark;
  for (Item& item : plan.items) {
    if (item.move == Move::add || item.move == Move::remark || item.marker_is_stale)
      to_mark[item.entry.id] = &item;
  }
  std::vector<Test> tests;
  tests.reserve(to_mark.size());
  for (const auto& [id, item] : to_mark) tests.push_back(evidence.test_of(item->entry));
  const auto placements =
      wanted ? editor.place(tests)
             : std::vector(tests.size(), source::Placement{.refusal = "retries are turned off"});
  auto placement = placements.begin();
  for (const auto& [id, item] : to_mark) record_placement(*item, *placement++, plan.notes);
}

/// One definition's parameters share a marker, so they go on trial together or not at all.
void keep_marker(const std::vector<Item*>& leaving, bool stuck, Plan& plan) {
  for (Item* item : leaving) {
    const Entry& was = plan.base.tests.at(item->entry.id);
    if (stuck) plan.alerts.push_back({Alert::Kind::stuck_marker, was});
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

}  // namespace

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

}  // namespace flaky::quarantine
