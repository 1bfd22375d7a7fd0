#include "quarantine/edits.hpp"

#include <algorithm>
#include <utility>

#include "quarantine/source_facts.hpp"
#include "support/text.hpp"

namespace flaky::quarantine {
namespace {

/// A release outlasts the failures that it sets aside, and remembers a relapse for this long.
constexpr Days kReleaseKept{365};

void place_marker(Item& item, const Test& test, bool wanted, source::MarkerEditor& editor,
                  std::set<std::string>& notes) {
  item.entry.marker.clear();
  item.entry.state = State::listed;
  if (!wanted) {
    item.reason = "retries are turned off";
    return;
  }
  const source::Placement placement = editor.place(test);
  notes.insert(placement.notes.begin(), placement.notes.end());
  item.reason = placement.refusal;
  if (placement.marker) {
    record_marker(item.entry, *placement.marker, editor.essence(test, placement.marker));
  } else if (placement.retries_already) {
    item.entry.state = State::marked;
  }
}

/// One definition's parameters share a marker, so they go on trial together or not at all.
void remove_marker(const source::Marker& marker, const std::vector<Item*>& leaving, bool needed,
                   source::MarkerEditor& editor, Plan& plan) {
  std::optional<source::Removal> removal;
  for (Item* item : leaving) {
    if (needed) break;
    removal = editor.remove(marker);
    item->marker_lost = item->move == Move::drop && removal == source::Removal::absent;
  }
  const bool stuck = removal == source::Removal::stuck;
  if (!needed && !stuck) return;
  for (Item* item : leaving) {
    const Entry& was = plan.base.tests.at(item->entry.id);
    if (stuck) plan.alerts.push_back({Alert::Kind::stuck_marker, was});
    if (item->move != Move::unmark) continue;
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
    const bool gives_up = item.move == Move::unmark || item.move == Move::drop;
    const auto marker = marker_of(gives_up ? plan.base.tests.at(item.entry.id) : item.entry);
    if (marker && gives_up) leaving[key(*marker)].push_back(&item);
    if (marker && !gives_up && !item.leaves()) needed.insert(key(*marker));
  }
  for (const auto& [place, items] : leaving) {
    const auto marker = marker_of(plan.base.tests.at(items.front()->entry.id));
    remove_marker(*marker, items, needed.contains(place), editor, plan);
  }
}

List list_after(const Plan& plan, Timestamp today) {
  List list = plan.base;
  for (const Item& item : plan.items) {
    const std::string& id = item.entry.id;
    if (item.move == Move::add) list.released.erase(id);
    if (item.move == Move::release) list.released[id] = {item.released_at, item.entry.relapses};
    if (item.leaves()) {
      list.tests.erase(id);
    } else {
      list.tests[id] = item.entry;
    }
  }
  if (list != plan.base) {
    std::erase_if(list.released,
                  [&](const auto& each) { return today - each.second.date > kReleaseKept; });
  }
  return list;
}

}  // namespace

void make_edits(Plan& plan, const Evidence& evidence, source::SourceTree& tree,
                const Circumstances& circumstances) {
  const auto retries = static_cast<unsigned>(circumstances.rules.retries);
  source::MarkerEditor editor{tree, {circumstances.tests_root, retries}, markers_of(plan.base)};
  // By id, so that the edits stay the same when the ranking changes.
  std::map<std::string, Item*> to_mark;
  for (Item& item : plan.items) {
    if (item.move == Move::add || item.move == Move::remark) to_mark[item.entry.id] = &item;
  }
  for (const auto& [id, item] : to_mark) {
    place_marker(*item, evidence.test_of(item->entry), retries > 0, editor, plan.notes);
  }
  remove_markers(plan, editor);

  plan.list = list_after(plan, circumstances.today);
  if (plan.list == plan.base) return;
  plan.edits = editor.edits();
  const std::string path{kListPath};
  auto before = tree.read(path);
  auto after = format_list_like(plan.list, before.value_or(""));
  plan.edits.push_back({path, std::move(before), std::move(after)});
  std::ranges::sort(plan.edits, {}, &source::FileEdit::path);
}

}  // namespace flaky::quarantine
