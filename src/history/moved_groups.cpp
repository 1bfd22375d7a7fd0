#include "history/moved_groups.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <tuple>

#include "support/text.hpp"

namespace flaky::history {
namespace {
namespace regrouping {

/// Unrelated classes can share a few names such as `test_create`.
constexpr std::size_t kFewestFunctions = 5;
/// Where the class or file keeps its own name, and only its folders change.
constexpr std::size_t kFewestFunctionsOfNamesake = 2;

/// A class's tests, by name.
using Group = std::map<std::string_view, TestIndex>;
/// Groups by their package and names.
using Groups = std::map<std::vector<std::string_view>, std::vector<Group>>;

std::string_view own_name(const Test& test) { return test.plain_id().substr(test.name_offset); }

bool is_same_job(const Run& a, const Run& b) {
  const auto label = [](const auto& shard) { return std::string_view{shard.first}; };
  return std::tie(a.info.workflow, a.info.variant, a.info.job) ==
             std::tie(b.info.workflow, b.info.variant, b.info.job) &&
         a.shards.size() != 1 && std::ranges::equal(a.shards, b.shards, {}, label, label);
}

Groups groups_of(const History& history, const TestSet& tests) {
  std::map<std::pair<std::string_view, std::string_view>, Group> by_class;
  tests.for_each([&](TestIndex index) {
    const Test& test = history.tests[index];
    by_class[{test.package, test.classname()}].emplace(own_name(test), index);
  });
  Groups groups;
  for (auto& [owner, group] : by_class) {
    std::vector<std::string_view> key{owner.first};
    for (const auto& [name, test] : group) key.push_back(name);
    groups[key].push_back(std::move(group));
  }
  return groups;
}

/// `CartTest` of `shop.CartTest`, and `cart.test.js` of `src/cart.test.js`.
std::string_view last_part(const Test& test) {
  const std::string_view name = test.classname();
  const bool is_path = contains(name, "/") || is_same_file(name, test.file);
  return name.substr(name.find_last_of(is_path ? "/" : ".:") + 1);
}

bool is_telling(const History& history, const Group& old, const Group& fresh) {
  std::set<std::string_view> functions;
  for (const auto& [name, test] : old) functions.insert(history.tests[test].function());
  const bool keeps_name = last_part(history.tests[old.begin()->second]) ==
                          last_part(history.tests[fresh.begin()->second]);
  return functions.size() >= (keeps_name ? kFewestFunctionsOfNamesake : kFewestFunctions);
}

bool lies_in(const Group& group, const TestSet& tests) {
  return std::ranges::all_of(group, [&](const auto& one) { return tests.contains(one.second); });
}

}  // namespace regrouping
}  // namespace

std::vector<RenamedTest> find_moved_groups(const History& history, const Run& before,
                                           const Run& after, const TestSet& vanished,
                                           const TestSet& appeared) {
  using namespace regrouping;
  if (vanished.size() < kFewestFunctionsOfNamesake ||
      appeared.size() < kFewestFunctionsOfNamesake || after.damaged || !is_same_job(before, after))
    return {};
  const TestSet had = before.ran.united(before.skipped);
  const TestSet has = after.ran.united(after.skipped);
  // Grouping every test is costly, and seldom do the few that changed call for it.
  const Groups lost = groups_of(history, had.intersected(vanished));
  const auto was_lost = [&](const auto& group) { return lost.contains(group.first); };
  if (std::ranges::none_of(groups_of(history, has.intersected(appeared)), was_lost)) return {};
  const Groups old_groups = groups_of(history, had);
  std::vector<RenamedTest> renamed;
  for (const auto& [names, groups] : groups_of(history, has)) {
    const auto old = old_groups.find(names);
    if (old == old_groups.end() || groups.size() > 1 || old->second.size() > 1) continue;
    const Group& from = old->second.front();
    const Group& to = groups.front();
    if (!lies_in(from, vanished) || !lies_in(to, appeared) || !is_telling(history, from, to))
      continue;
    for (const auto& [name, test] : from) {
      const TestIndex heir = to.at(name);
      renamed.push_back(
          {test, heir, RenameGround::reports, history.tests[test].file, history.tests[heir].file});
    }
  }
  // Where much else is missing too, the run may just have chosen other tests.
  const std::size_t also_missing = had.without(has).size() - renamed.size();
  if (10 * also_missing > had.size() - renamed.size()) renamed.clear();
  return renamed;
}

}  // namespace flaky::history
