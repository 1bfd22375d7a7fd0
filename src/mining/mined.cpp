#include "mining/mined.hpp"

#include <algorithm>
#include <functional>
#include <tuple>

#include "diagnose/causes.hpp"
#include "mining/mentions.hpp"

namespace flaky::mining {

std::vector<Mined> rank_reports(std::span<const Report> reports, const MiningSettings& settings) {
  const Answers answers = with_labelled(settings.feedback, reports, settings.labels);
  const std::vector<Rating> ratings = rate_reports(reports, answers, settings.embed);
  // Among equals, the newest comes first.
  std::vector<std::tuple<float, std::int64_t, std::size_t>> order;
  order.reserve(reports.size());
  for (const Rating& rating : ratings) {
    order.emplace_back(rating.score, reports[order.size()].number, order.size());
  }
  std::ranges::sort(order, std::greater{});

  std::vector<Mined> ranked;
  ranked.reserve(reports.size());
  for (const auto& [score, number, index] : order) {
    Mined& mined = ranked.emplace_back(Mined{.report = &reports[index],
                                             .score = score,
                                             .flaky = score >= settings.threshold,
                                             .signs = ratings[index].signs});
    if (const auto answer = answers.find(number); answer != answers.end()) {
      mined.flaky = answer->second;
      mined.basis = settings.feedback.contains(number) ? ReportBasis::feedback : ReportBasis::label;
    }
  }
  return ranked;
}

void add_particulars(std::span<Mined> ranked, std::span<const Report> reports) {
  const auto fixes = fixing_pull_requests(reports);
  for (Mined& mined : ranked) {
    const auto fix = fixes.find(mined.report->number);
    if (fix != fixes.end()) mined.fixed_by = fix->second;
    if (!mined.flaky) continue;
    mined.cause = diagnose::cause_of_text(whole_text(*mined.report));
    mined.tests = named_tests(*mined.report);
  }
}

std::vector<MinedReport> results_of(std::span<const Mined> ranked) {
  std::vector<MinedReport> results;
  results.reserve(ranked.size());
  for (const Mined& mined : ranked) {
    results.push_back({.number = mined.report->number,
                       .title = mined.report->title,
                       .url = mined.report->url,
                       .pull_request = mined.report->pull_request,
                       .score = mined.score,
                       .flaky = mined.flaky,
                       .basis = mined.basis,
                       .signs = describe_signs(mined.signs),
                       .fixed_by = mined.fixed_by,
                       .cause = mined.cause,
                       .tests = mined.tests});
  }
  return results;
}

}  // namespace flaky::mining
