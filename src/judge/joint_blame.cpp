#include "judge/joint_blame.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "judge/failing_together.hpp"
#include "judge/known_errors.hpp"

namespace flaky::judge {
namespace {

void withdraw_excuse(BlamedFailure& failure, BlameGround ground, std::size_t count) {
  failure.blame = Blame::new_failure;
  failure.ground = ground;
  failure.count = static_cast<std::uint32_t>(count);
}

void refuse_too_many_flakes(const Records& records, const Subject& subject,
                            const std::vector<TestIndex>& tests,
                            std::vector<BlamedFailure>& failures) {
  std::set<std::string_view> functions;
  for (std::size_t at = 0; at < tests.size(); ++at) {
    if (failures[at].blame == Blame::flaky)
      functions.insert(subject.tables.tests[tests[at]].function());
  }
  if (!are_too_many_together(functions, records, subject)) return;
  for (BlamedFailure& failure : failures) {
    if (failure.blame != Blame::flaky) continue;
    withdraw_excuse(failure, BlameGround::too_many_flakes, functions.size());
    failure.persistent = true;
  }
}

/// A bug that breaks much of a class often fails its flaky tests too, with their usual errors.
void doubt_flakes_beside_new_failures(const Subject& subject, const std::vector<TestIndex>& tests,
                                      std::vector<BlamedFailure>& failures) {
  constexpr std::size_t kFewestBroken = 3;
  constexpr std::size_t kOneIn = 20;
  std::map<std::string_view, std::set<std::string_view>> broken;
  for (std::size_t at = 0; at < tests.size(); ++at) {
    const Test& test = subject.tables.tests[tests[at]];
    const BlameGround ground = failures[at].ground;
    if (!test.group().empty() &&
        (ground == BlameGround::no_known_flake || ground == BlameGround::unknown_error)) {
      broken[test.group()].insert(test.function());
    }
  }
  std::erase_if(broken, [&](const auto& group) { return group.second.size() < kFewestBroken; });
  if (broken.empty()) return;
  std::map<std::string_view, std::set<std::string_view>> all;
  subject.run.ran.for_each([&](TestIndex index) {
    const Test& test = subject.tables.tests[index];
    if (broken.contains(test.group())) all[test.group()].insert(test.function());
  });
  for (std::size_t at = 0; at < tests.size(); ++at) {
    const auto group = broken.find(subject.tables.tests[tests[at]].group());
    if (failures[at].blame == Blame::flaky && group != broken.end() &&
        group->second.size() * kOneIn >= all[group->first].size()) {
      withdraw_excuse(failures[at], BlameGround::beside_new_failures, group->second.size());
    }
  }
}

/// A function that has failed only through its subtests gets the blame of the worst of them.
void follow_subtests(const Subject& subject, const std::vector<TestIndex>& tests,
                     std::vector<BlamedFailure>& failures) {
  constexpr std::array kWorstFirst{Blame::new_failure, Blame::mass, Blame::base, Blame::flaky};
  const auto test_at = [&](std::size_t at) -> const Test& {
    return subject.tables.tests[tests[at]];
  };
  std::map<std::string_view, std::size_t> by_id;
  for (std::size_t at = 0; at < tests.size(); ++at) {
    if (test_at(at).runner == Runner::go) by_id.emplace(test_at(at).id, at);
  }
  // Backwards, so that a subtest has followed its own subtests first.
  for (auto entry = by_id.rbegin(); entry != by_id.rend(); ++entry) {
    const Test& test = test_at(entry->second);
    BlamedFailure& failure = failures[entry->second];
    if (test.function() != test.id) failure.function = test.function();
    const BlamedFailure* worst = nullptr;
    for (auto row = by_id.lower_bound(test.id + "/");
         row != by_id.end() && test_at(row->second).is_subtest_of(test); ++row) {
      const BlamedFailure& other = failures[row->second];
      if (worst == nullptr || std::ranges::find(kWorstFirst, other.blame) <
                                  std::ranges::find(kWorstFirst, worst->blame))
        worst = &other;
    }
    if (worst == nullptr ||
        !FailureErrors{{}, errors_of(subject.run, tests[entry->second])}.says_nothing())
      continue;
    BlamedFailure followed = *worst;
    followed.test = failure.test;
    followed.function = failure.function;
    followed.signature = failure.signature;
    followed.through_subtests = true;
    failure = std::move(followed);
  }
}

}  // namespace

void weigh_together(const Records& records, const Subject& subject,
                    const std::vector<TestIndex>& tests, std::vector<BlamedFailure>& failures) {
  refuse_too_many_flakes(records, subject, tests, failures);
  doubt_flakes_beside_new_failures(subject, tests, failures);
  follow_subtests(subject, tests, failures);
}

}  // namespace flaky::judge
