#include "model/totals.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <tuple>

namespace flaky {
namespace {

/// What one repository adds to some totals.
struct Share {
  std::vector<const Verdict*> verdicts;
  std::vector<const QuarantinedTest*> quarantined;
  std::vector<const FixedTest*> fixed;
};
using Shares = std::map<const Findings*, Share>;

/// Adds each test to the shares that `shares_for(owners)` returns.
template <class SharesFor>
void assign_to_owners(const Findings& findings, const SharesFor& shares_for) {
  for (const Verdict& verdict : findings.judgement.verdicts) {
    if (verdict.status == Status::healthy || verdict.unmerged) continue;
    for (Share* share : shares_for(findings.notes_of(verdict.test).owners))
      share->verdicts.push_back(&verdict);
  }
  for (const QuarantinedTest& test : findings.quarantined) {
    for (Share* share : shares_for(test.owners)) share->quarantined.push_back(&test);
  }
  for (const FixedTest& test : findings.fixed) {
    for (Share* share : shares_for(test.owners)) share->fixed.push_back(&test);
  }
}

void add_cost(Cost& sum, const Cost& more) {
  sum.red_runs += more.red_runs;
  sum.pull_requests += more.pull_requests;
  sum.rerun_minutes += more.rerun_minutes;
}

/// An owner's trend counts the runs of the repositories in which it has tests, and no others.
Shares shares_of(Repositories repositories, const std::optional<std::string>& owner) {
  Shares shares;
  for (const Findings& findings : repositories) {
    if (!owner && !findings.of_some_owners) shares.try_emplace(&findings);
    assign_to_owners(findings, [&](const std::vector<std::string>& owners) {
      return !owner || is_owned_by(owners, *owner) ? std::vector{&shares[&findings]}
                                                   : std::vector<Share*>{};
    });
  }
  return shares;
}

/// The tests with no owner are under the empty name.
std::map<std::string, Shares> shares_by_owner(Repositories repositories) {
  std::map<std::string, Shares> by_owner;
  for (const Findings& findings : repositories) {
    assign_to_owners(findings, [&](const std::vector<std::string>& owners) {
      std::vector<Share*> shares;
      for (const std::string& owner : owners.empty() ? std::vector<std::string>{""} : owners)
        shares.push_back(&by_owner[owner][&findings]);
      return shares;
    });
  }
  return by_owner;
}

bool counts_in_trend(const Run& run) {
  return !run.info.is_provoked() && run.info.started_at != Timestamp{};
}

std::vector<TrendDay> days_of(const Shares& shares) {
  std::map<Timestamp, FlakeCount> counts;
  for (const auto& [findings, share] : shares) {
    const std::vector<Run>& runs = findings->history.runs;
    std::vector<std::uint32_t> flakes(runs.size());
    for (const Verdict* verdict : share.verdicts) {
      for (const RunIndex run : verdict->flaked_in) ++flakes[run];
    }
    for (const Run& run : findings->history.runs_since(findings->judgement.since)) {
      if (!counts_in_trend(run)) continue;
      counts[std::chrono::floor<Days>(run.info.started_at)].add_run(
          flakes[static_cast<std::size_t>(&run - runs.data())]);
    }
  }
  std::vector<TrendDay> days;
  days.reserve(counts.size());
  for (const auto& [day, count] : counts) days.push_back({day, count});
  return days;
}

std::optional<double> median(std::vector<double> values) {
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Totals sum_up(std::string name, const Shares& shares, Timestamp start) {
  Totals totals{.name = std::move(name)};
  std::vector<double> days_to_fix;
  for (const auto& [findings, share] : shares) {
    CostSum costs{findings->history, findings->judgement.prices, start};
    for (const Verdict* verdict : share.verdicts) {
      costs.add(*verdict);
      totals.flaky += verdict->status == Status::flaky ? 1 : 0;
      totals.broken += verdict->status == Status::broken ? 1 : 0;
    }
    add_cost(totals.cost, costs.cost());
    add_cost(totals.saved, costs.saved());
    for (const QuarantinedTest* test : share.quarantined) {
      ++totals.quarantined;
      if (!test->since) continue;
      totals.oldest_quarantine_days =
          std::max(totals.oldest_quarantine_days.value_or(0),
                   days_between(*test->since, findings->judgement.window_end));
    }
    for (const FixedTest* test : share.fixed) {
      if (test->at < start) continue;
      ++totals.fixed;
      if (test->days_to_fix) days_to_fix.push_back(*test->days_to_fix);
    }
  }
  totals.median_days_to_fix = median(std::move(days_to_fix));
  totals.trend = days_of(shares);
  totals.direction = direction_of(totals.trend);
  return totals;
}

void rank(std::vector<Totals>& rows) {
  std::ranges::stable_sort(rows, std::greater{}, [](const Totals& row) {
    return std::tuple{row.cost, row.saved.red_runs, row.flaky, row.quarantined};
  });
}

}  // namespace

void CostSum::add(const Verdict& verdict) {
  for (const RunIndex index : verdict.flaked_in) {
    const Run& run = history_.runs[index];
    if (run.info.started_at < since_ || run.info.is_provoked()) continue;
    if (prices_[index].kept_green) {
      if (green_runs_.insert(index).second) saved_minutes_ += run.seconds / 60.0;
    } else if (!std::ranges::binary_search(verdict.retried_in, index)) {
      red_runs_.insert(index);
      rerun_minutes_ += prices_[index].rerun_minutes;
    }
  }
}

Cost CostSum::cost_of(const std::set<RunIndex>& runs, double minutes) const {
  std::set<std::uint32_t> pull_requests;
  for (const RunIndex run : runs) pull_requests.insert(prices_[run].pull_request);
  pull_requests.erase(0);
  return {static_cast<std::uint32_t>(runs.size()), static_cast<std::uint32_t>(pull_requests.size()),
          minutes};
}

double days_between(Timestamp first, Timestamp last) {
  return std::chrono::duration<double, Days::period>{last - first}.count();
}

bool is_owned_by(const std::vector<std::string>& owners, std::string_view wanted) {
  if (owners.empty()) return wanted == "none";
  const auto bare = [](std::string_view name) {
    return name.substr(name.starts_with('@') ? 1 : 0);
  };
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::any_of(owners, [&](std::string_view owner) {
    return std::ranges::equal(bare(owner), bare(wanted), {}, lower, lower);
  });
}

Totals totals_of(Repositories repositories, Timestamp start,
                 const std::optional<std::string>& owner) {
  return sum_up(owner.value_or(""), shares_of(repositories, owner), start);
}

std::vector<ScopedTrend> trends_of(Repositories repositories) {
  std::vector<ScopedTrend> trends;
  const auto add = [&](const std::optional<std::string>& owner, const Shares& shares) {
    ScopedTrend whole{.owner = owner, .direction = direction_of(days_of(shares))};
    for (const auto& share : shares) {
      const auto repository = static_cast<std::size_t>(share.first - repositories.data());
      trends.push_back({owner, repository, {repository}, direction_of(days_of({share}))});
      whole.counted.push_back(repository);
    }
    trends.push_back(std::move(whole));
  };
  add(std::nullopt, shares_of(repositories, std::nullopt));
  for (const auto& [owner, shares] : shares_by_owner(repositories)) add(owner, shares);
  return trends;
}

Scope scope_of(Repositories repositories) {
  Scope scope;
  for (const Findings& findings : repositories) {
    scope.runs += findings.history.runs_since(findings.judgement.since).size();
    scope.executions += findings.judgement.executions;
  }
  return scope;
}

std::vector<RankedTest> ranked_tests(Repositories repositories) {
  std::vector<RankedTest> tests;
  for (const Findings& findings : repositories) {
    for (const Verdict& verdict : findings.judgement.verdicts)
      tests.push_back({&findings, &verdict});
  }
  if (repositories.size() == 1) return tests;
  std::ranges::stable_sort(tests, std::greater{}, [](const RankedTest& test) {
    const Status status = test.verdict->status;
    return std::tuple{status == Status::flaky, status == Status::broken,
                      status == Status::recovered, test.verdict->cost,
                      test.verdict->flaked_in.size()};
  });
  return tests;
}

std::vector<std::string> Overview::owner_names() const {
  std::vector<std::string> names;
  names.reserve(owners.size());
  for (const Totals& row : owners) names.push_back(row.name.empty() ? "none" : row.name);
  return names;
}

Overview overview_of(Repositories repositories) {
  const Judgement& judgement = repositories.front().judgement;
  Overview overview{.start = judgement.period_start(), .end = judgement.window_end};
  overview.all = totals_of(repositories, overview.start, std::nullopt);
  for (const Findings& findings : repositories) {
    overview.dated =
        overview.dated ||
        std::ranges::any_of(findings.history.runs_since(judgement.since), counts_in_trend);
    overview.repositories.push_back(repositories.size() == 1
                                        ? overview.all
                                        : totals_of(findings, overview.start, std::nullopt));
    overview.repositories.back().name = findings.repository;
  }
  for (const auto& [owner, shares] : shares_by_owner(repositories))
    overview.owners.push_back(sum_up(owner, shares, overview.start));
  rank(overview.owners);
  rank(overview.repositories);
  return overview;
}

}  // namespace flaky
