#include "judge/subtests.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace flaky::judge {
namespace {

bool has_error_of_its_own(const Verdict& verdict, const History& history) {
  return std::ranges::any_of(verdict.signatures, [&](const SignatureCount& error) {
    const std::string& signature = history.signatures[error.signature];
    return !signature.empty() && signature != "Failed";
  });
}

void count_elsewhere(Verdict& verdict) {
  verdict.status = Status::healthy;
  verdict.cost = {};
  verdict.reasons.push_back(
      {ReasonKind::counted_once, static_cast<std::uint32_t>(verdict.flaked_in.size())});
}

void take_over(Verdict& function, const std::vector<Verdict*>& subtests, const History& history) {
  std::map<SignatureIndex, std::uint32_t> counts;
  for (const Verdict* subtest : subtests) {
    for (const SignatureCount& error : subtest->signatures)
      counts[error.signature] = std::max(counts[error.signature], error.count);
  }
  for (const SignatureCount& own : function.signatures) counts.erase(own.signature);
  std::vector<SignatureCount> errors;
  errors.reserve(counts.size());
  for (const auto& [signature, count] : counts) errors.push_back({signature, count});
  std::ranges::sort(errors, [&](const SignatureCount& a, const SignatureCount& b) {
    return std::tie(b.count, history.signatures[a.signature]) <
           std::tie(a.count, history.signatures[b.signature]);
  });
  function.signatures.insert(function.signatures.begin(), errors.begin(), errors.end());
}

}  // namespace

void count_subtests_once(std::span<Verdict* const> flaky, const History& history) {
  const auto test_of = [&](const Verdict* verdict) -> const Test& {
    return history.tests[verdict->test];
  };
  std::map<std::string_view, std::vector<Verdict*>> families;
  for (Verdict* verdict : flaky) {
    if (test_of(verdict).runner == Runner::go)
      families[test_of(verdict).function()].push_back(verdict);
  }
  for (auto& [function, family] : families) {
    // Each test then comes before its subtests.
    std::ranges::sort(family, {}, [&](const Verdict* one) { return test_of(one).id.size(); });
    const auto holds_last = [&](const Verdict* one) {
      return test_of(family.back()).is_subtest_of(test_of(one));
    };
    if (std::all_of(family.begin(), family.end() - 1, holds_last)) {
      family.pop_back();
      for (Verdict* parent : family) {
        if (!has_error_of_its_own(*parent, history)) count_elsewhere(*parent);
      }
    } else if (Verdict* whole = family.front(); test_of(whole).id == function) {
      family.erase(family.begin());
      take_over(*whole, family, history);
      for (Verdict* subtest : family) count_elsewhere(*subtest);
    }
  }
}

}  // namespace flaky::judge
