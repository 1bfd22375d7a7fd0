#include "diagnose/scorecard.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "diagnose/causes.hpp"

namespace flaky::diagnose {
namespace {

constexpr double kLeastPoints = 2.5;
constexpr double kLeastLead = 1.15;
constexpr double kLeastPointsToForecast = 1.5;
/// Signs of one kind tend to repeat each other, so each counts this much of the one before.
constexpr double kRepeatDiscount = 0.5;
constexpr std::size_t kMostEvidenceShown = 4;

}  // namespace

void Scorecard::add(const Rule& rule, double strength, CauseEvidence evidence) {
  const auto known = std::ranges::find(signs_, &rule, &Sign::rule);
  if (known == signs_.end()) {
    signs_.push_back({&rule, strength, std::move(evidence)});
  } else if (strength > known->strength) {
    *known = {&rule, strength, std::move(evidence)};
  }
}

Conclusion Scorecard::conclusion() const {
  std::vector<Sign> signs = signs_;
  std::ranges::stable_sort(signs, std::greater{}, &Sign::points);
  std::map<std::string, double> points;
  std::map<std::pair<std::string, RuleKind>, int> counted;
  for (const Sign& sign : signs) {
    const int earlier = counted[{sign.rule->cause, sign.rule->kind}]++;
    points[sign.rule->cause] += sign.points() * std::pow(kRepeatDiscount, earlier);
  }
  Conclusion result{.cause = std::string{kUnknownCause}};
  for (const auto& [cause, sum] : points) result.ranking.push_back({cause, sum});
  std::ranges::stable_sort(result.ranking, std::greater{}, &CauseScore::points);

  const auto& ranking = result.ranking;
  const double runner_up = ranking.size() > 1 ? ranking[1].points : 0;
  const double needed =
      failure_seen_ ? std::max(kLeastPoints, kLeastLead * runner_up) : kLeastPointsToForecast;
  if (ranking.empty() || ranking[0].points < needed) {
    return result;
  }
  result.cause = ranking[0].cause;
  std::erase_if(signs, [&](const Sign& sign) { return sign.rule->cause != result.cause; });
  result.fix = signs[0].rule->fix.empty() ? result.cause : signs[0].rule->fix;
  result.evidence = evidence_of(signs);
  return result;
}

double Scorecard::risk() const {
  double safe = 1;
  for (const Sign& sign : signs_)
    safe *= 1 - sign.rule->risk * std::sqrt(std::min(sign.strength, 1.0));
  return 1 - safe;
}

std::vector<CauseEvidence> Scorecard::risky_signs() const {
  std::vector<Sign> signs = signs_;
  std::erase_if(signs, [](const Sign& sign) { return sign.rule->risk == 0; });
  std::ranges::stable_sort(signs, std::greater{},
                           [](const Sign& sign) { return sign.rule->risk * sign.strength; });
  return evidence_of(signs);
}

std::vector<CauseEvidence> Scorecard::evidence_of(const std::vector<Sign>& signs) {
  std::vector<CauseEvidence> shown;
  for (const Sign& sign : signs) {
    const CauseEvidence& next = sign.evidence;
    const bool repeats = std::ranges::any_of(shown, [&](const CauseEvidence& earlier) {
      return next.kind != "history" && earlier.kind == next.kind && earlier.file == next.file &&
             earlier.line == next.line;
    });
    if (!repeats && shown.size() < kMostEvidenceShown) shown.push_back(next);
  }
  return shown;
}

}  // namespace flaky::diagnose
