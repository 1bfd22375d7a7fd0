#include "judge/gate.hpp"

#include <algorithm>

namespace flaky::judge {
namespace {

bool holds(const std::vector<std::string>& list, const std::string& item) {
  return std::ranges::find(list, item) != list.end();
}

/// Why the quarantine list does not excuse a failure; empty if it does.
std::string_view quarantine_objection(const BlamedFailure& failure, const GateRules& rules) {
  const auto entry = rules.quarantined.find(failure.test);
  if (entry == rules.quarantined.end()) return "not quarantined";
  const Excuse& excuse = entry->second;
  if (!excuse.variants.empty() && !holds(excuse.variants, failure.variant))
    return "quarantined only in other variants";
  if (failure.edited) return "quarantined, but edited by this change";
  if (failure.persistent) return "quarantined, but failing far more often than a flake would";
  const bool known_error = excuse.signatures.empty() ? failure.blame == Blame::flaky
                                                     : holds(excuse.signatures, failure.signature);
  return known_error ? "" : "quarantined, but failing with an error that it is not known for";
}

/// Why a failure keeps the build red; empty if it does not.
std::string_view objection_to(const BlamedFailure& failure, const GateRules& rules) {
  if (failure.blame == Blame::mass) return "part of a mass failure, which is never excused";
  if (rules.fail_on == FailOn::unquarantined) return quarantine_objection(failure, rules);
  if (failure.blame == Blame::new_failure) return "new";
  if (failure.blame == Blame::base && !rules.base_excuses)
    return "not new, but a broken base excuses only pull requests and merge groups";
  return "";
}

std::string sentence(std::string_view objection, const std::vector<std::string_view>& tests) {
  constexpr std::size_t kNamed = 3;
  std::string text =
      std::to_string(tests.size()) + (tests.size() == 1 ? " failure is " : " failures are ");
  text.append(objection);
  for (std::size_t index = 0; index < std::min(tests.size(), kNamed); ++index)
    text.append(index == 0 ? ": " : ", ").append(tests[index]);
  return text.append(tests.size() > kNamed ? " and others." : ".");
}

}  // namespace

GateResult decide_gate(const Triage& triage, const GateRules& rules) {
  GateResult result{triage.doubts};
  std::map<std::string_view, std::vector<std::string_view>> tests_by_objection;
  for (const BlamedFailure& failure : triage.failures) {
    const std::string_view objection = objection_to(failure, rules);
    if (!objection.empty()) tests_by_objection[objection].push_back(failure.test);
  }
  for (const auto& [objection, tests] : tests_by_objection)
    result.objections.push_back(sentence(objection, tests));
  if (!triage.failures.empty())
    result.objections.insert(result.objections.end(), rules.blind_spots.begin(),
                             rules.blind_spots.end());
  return result;
}

}  // namespace flaky::judge
