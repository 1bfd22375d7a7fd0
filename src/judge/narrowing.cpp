#include "judge/narrowing.hpp"

#include <algorithm>

#include "judge/judge.hpp"
#include "model/totals.hpp"

namespace flaky::judge {

void narrow(Findings& findings, const std::vector<std::string>& owners) {
  Judgement& judgement = findings.judgement;
  if (owners.empty() && !judgement.since) return;
  const auto is_anothers = [&](const std::vector<std::string>& own) {
    return !owners.empty() && std::ranges::none_of(owners, [&](const std::string& owner) {
      return is_owned_by(own, owner);
    });
  };
  const auto is_earlier = [&](RunIndex run) {
    return findings.history.runs[run].info.started_at < judgement.since;
  };
  std::erase_if(judgement.verdicts, [&](const Verdict& verdict) {
    const bool is_over = verdict.status != Status::broken &&
                         (verdict.violation || verdict.status != Status::healthy) &&
                         verdict.last_sighting && is_earlier(*verdict.last_sighting);
    return is_over || is_anothers(findings.notes_of(verdict.test).owners);
  });
  std::erase_if(judgement.mass_failures, is_earlier);
  std::erase_if(findings.quarantined,
                [&](const QuarantinedTest& test) { return is_anothers(test.owners); });
  std::erase_if(findings.fixed, [&](const FixedTest& test) { return is_anothers(test.owners); });
  judgement.groups = group_by_error(judgement.verdicts, findings.history);
}

}  // namespace flaky::judge
