#include "experiment/bisect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "experiment/change_point.hpp"
#include "model/test.hpp"
#include "support/text.hpp"

namespace flaky::experiment {
namespace {
namespace bisecting {

using Result = Observation::Result;
using source::LoggedCommit;

constexpr std::size_t kMostCommits = 5000;
/// Above the 95% that an answer needs, since the model's assumptions are not always met.
constexpr double kSureEnough = 0.985;
constexpr std::uint32_t kMostCopies = 8;

/// The name of a test's function, which stays when its file moves or it gains parameters.
std::string title_of(const TestResult& test) {
  return test.name.name.substr(0, test.name.name.find_first_of("[(/"));
}

class Bisector {
 public:
  Bisector(CheckoutLab& checkout, const Reproduction& reproduction, const BisectSettings& settings)
      : checkout_{checkout}, reproduction_{reproduction}, settings_{settings} {}

  Bisection run() && {
    std::vector<LoggedCommit> commits = git_.first_parents("HEAD", settings_.good, kMostCommits);
    // Add the good commit itself, to stand for everything before it.
    if (!settings_.good.empty())
      commits.insert(commits.begin(), git_.first_parents(settings_.good, "", 1).at(0));
    bool has_start = settings_.good.empty() && commits.size() < kMostCommits && !git_.is_shallow();
    has_start = drop_those_before_its_birth(commits) || has_start;
    try {
      search(commits, has_start, 1);
      // A merge brings a whole branch, and one of its commits may be to blame.
      while (result_.is_found() && best_.parents.size() > 1) {
        const Bisection merge = result_;
        commits = git_.first_parents(best_.parents[1], best_.parents[0], kMostCommits);
        drop_those_before_its_birth(commits);
        commits.push_back(best_);
        commits.back().parents.resize(1);
        search(commits, true, merge.candidates.front().probability);
        if (!result_.is_found()) result_ = merge;
        if (result_.candidates.front().commit == merge.candidates.front().commit) break;
      }
    } catch (const OutOfTime&) {  // Report the best guess so far.
    }
    lab_.move_to(std::nullopt);
    result_.runs = runs_;
    return std::move(result_);
  }

 private:
  /// How to run the test on one commit.
  struct Plan {
    const TestResult* test = nullptr;
    Condition condition;
    bool is_unusable = false;
    /// The test has passed on this commit, so failures there count as the flake even with another
    /// error.
    bool can_pass = false;
  };

  [[nodiscard]] bool is_written_in(const std::string& commit, const TestResult& test) const {
    return git_.has_text(commit, title_of(test),
                         "*" + fs::path{checkout_.file_of(test.id)}.extension().string());
  }

  bool drop_those_before_its_birth(std::vector<LoggedCommit>& commits) const {
    if (commits.empty() || !is_written_in(commits.back().id, test_)) return false;
    const auto birth = std::ranges::partition_point(
        commits, [&](const LoggedCommit& commit) { return !is_written_in(commit.id, test_); });
    const bool has_dropped = birth != commits.begin();
    commits.erase(commits.begin(), birth);
    return has_dropped;
  }

  /// Each commit's prior weight. Most flaky tests are flaky from their first commit. After that,
  /// commits that edit the tests are the likeliest.
  [[nodiscard]] std::vector<double> weights_of(const std::vector<LoggedCommit>& commits,
                                               bool has_start) const {
    std::set<std::string> files{checkout_.file_of(test_.id)};
    for (const std::string& id : reproduction_.condition.after) files.insert(checkout_.file_of(id));
    std::vector<double> weights;
    for (const LoggedCommit& commit : commits) {
      const bool edits_tests = std::ranges::any_of(
          commit.paths, [&](const std::string& path) { return files.contains(path); });
      weights.push_back(edits_tests ? 4 : 1);
    }
    weights.front() += std::reduce(weights.begin(), weights.end()) *
                       (has_start || settings_.good.empty() ? 0.5 : 0.01);
    // CI ran under other conditions and so at another rate, but a flake there shows that the cause
    // already existed.
    FailureCount later;
    for (const LoggedCommit& commit : commits) {
      const auto seen = settings_.in_ci.find(commit.id);
      if (seen != settings_.in_ci.end())
        later = {later.failures + seen->second.failures, later.runs + seen->second.runs};
    }
    const std::uint32_t all_failures = later.failures;
    for (std::size_t at = 0; at < commits.size() && all_failures > 0; ++at) {
      const double missed = std::min(all_failures - later.failures, 3U);
      weights[at] *= std::pow(0.02, missed) *
                     std::pow(std::max(later.rate(), 1e-3), std::min(all_failures, 3U) - missed);
      if (const auto seen = settings_.in_ci.find(commits[at].id); seen != settings_.in_ci.end())
        later = {later.failures - seen->second.failures, later.runs - seen->second.runs};
    }
    return weights;
  }

  void search(const std::vector<LoggedCommit>& commits, bool has_start, double share) {
    ChangePoint belief{weights_of(commits, has_start), reproduction_.count};
    bool has_failed = false;
    while (true) {
      const std::vector<double> chances = belief.chances();
      // Until the test has failed in the other checkout, it may be unable to fail there, so halve
      // the chances.
      note_candidates(commits, chances, has_start, has_failed || has_failed_ ? share : share / 2);
      const std::size_t likeliest = std::ranges::max_element(chances) - chances.begin();
      const bool is_sure = chances[likeliest] >=
                           1 - (1 - kSureEnough) / (commits[likeliest].parents.size() > 1 ? 2 : 1);
      const std::uint32_t copies = copies_at(belief.rate());
      const std::optional<std::size_t> next = !is_sure ? choose(commits, belief.gains(copies))
                                              : has_failed || has_failed_
                                                  ? std::nullopt
                                                  : std::optional{likeliest};
      if (!next || plan_for(commits[*next]).is_unusable || !result_.problem.empty()) return;
      // The rate comes from few runs, and may be far too high.
      if (is_sure && ++tries_to_see_it_ > 20 / reproduction_.count.rate()) {
        result_.problem =
            "It does not fail in a fresh checkout. It may need a change that is not committed, or "
            "a `--setup` command.";
        return;
      }
      has_failed = try_on(commits, *next, copies, belief) || has_failed;
      has_failed_ = has_failed_ || has_failed;
      lab_.report_progress([&] {
        return fmt::format("After {}, the likeliest commit is {}, at {:.0f}%",
                           count_of(runs_, "run"), commits[likeliest].id.substr(0, 7),
                           100 * chances[likeliest]);
      });
    }
  }

  /// How many copies to run in a launch so that about half of the launches fail, which tells the
  /// most.
  [[nodiscard]] std::uint32_t copies_at(double rate) const {
    if (!may_copy_ || lab_.harness().traits.fewest_launches == 0 ||
        reproduction_.condition != Condition{})
      return 1;
    return std::clamp(static_cast<std::uint32_t>(1.2 / rate) - 1, 1U, kMostCopies);
  }

  /// Picks the most informative commit. Moving costs a checkout, so the current one is favoured.
  std::optional<std::size_t> choose(const std::vector<LoggedCommit>& commits,
                                    std::vector<double> gains) {
    for (std::size_t at = 0; at < commits.size(); ++at) {
      const auto plan = plans_.find(commits[at].id);
      if (plan != plans_.end() && plan->second.is_unusable) gains[at] = 0;
      if (commits[at].id == present_)
        gains[at] *= 1 + std::min(moving_ / std::max(running_, Seconds{0.01}), 4.0) / 2;
    }
    const auto best = std::ranges::max_element(gains);
    return *best > 1e-4 ? std::optional<std::size_t>{best - gains.begin()} : std::nullopt;
  }

  Plan& plan_for(const LoggedCommit& commit) {
    return plans_.try_emplace(commit.id, Plan{&test_, reproduction_.condition}).first->second;
  }

  Round launch(const LoggedCommit& commit, const Condition& condition, const TestResult* test,
               std::uint32_t copies = 1) {
    const bool moves = std::exchange(present_, commit.id) != commit.id;
    if (moves) lab_.move_to(checkout_.revision(commit.id));
    Round round = lab_.run(condition, test, {.copies = copies});
    (moves ? moving_ : running_) = round.end.took;
    runs_ += round.has_copied ? copies : 1;
    return round;
  }

  /// Runs the commit's whole suite, to find the tests if they have other files or classes there.
  bool find_under_other_names(const LoggedCommit& commit, Plan& plan) {
    const Round whole = launch(commit, whole_suite(), nullptr);
    lab_.learn_tests(whole);
    const auto twin_of = [&](const TestResult& test) -> const TestResult* {
      const auto class_of = [](const TestResult& one) {
        return one.name.classname.substr(one.name.classname.find_last_of("./") + 1);
      };
      const TestResult* found = nullptr;
      for (const TestResult& other : whole.results) {
        // A namesake that is still there today is another test.
        const bool is_gone =
            std::ranges::count(lab_.first().results, other.name, &TestResult::name) == 0;
        if (other.name == test.name || (other.name.name == test.name.name && is_gone &&
                                        (found == nullptr || class_of(other) == class_of(test))))
          found = lab_.find(other.name);
      }
      return found;
    };
    plan.is_unusable =
        whole.results.empty() ||
        (whole.fault && whole.fault->kind == objection::RoundFault::Kind::build_error);
    for (std::string& id : plan.condition.after) {
      if (const TestResult* twin = twin_of(*lab_.find(id))) id = twin->id;
    }
    plan.test = twin_of(test_);
    plan.is_unusable = plan.is_unusable && plan.test == nullptr;
    return plan.test != nullptr;
  }

  /// Returns whether it failed.
  bool try_on(const std::vector<LoggedCommit>& commits, std::size_t at, std::uint32_t copies,
              ChangePoint& belief) {
    const LoggedCommit& commit = commits[at];
    Plan& plan = plan_for(commit);
    const Round round = launch(commit, plan.condition, plan.test, copies);
    Observation seen = lab_.observe(round, *plan.test);
    const bool does_not_build =
        round.base.control == Control::missing ||
        (round.fault && round.fault->kind == objection::RoundFault::Kind::build_error);
    const bool has_failed = round.fault || round.has_failure();
    if (copies > 1 && !does_not_build && (has_failed || !round.has_copied)) {
      // A copy may have failed for what an earlier one left, so it counts once copies have passed.
      if (has_failed && have_copies_passed_ && plan.can_pass) {
        belief.observe(at, true, copies);
        return true;
      }
      may_copy_ = has_failed && ++doubtful_copies_ < 12;
      return try_on(commits, at, 1, belief);
    }
    const bool lacks_company =
        seen.before.size() < plan.condition.after.size() && seen.result == Result::passed &&
        std::ranges::all_of(plan.condition.after, [&](const std::string& id) {
          return is_written_in(commit.id, *lab_.find(id));
        });
    plan.is_unusable = does_not_build || seen.was_skipped;
    if (plan.is_unusable) return false;
    if ((seen.result == Result::absent || lacks_company) && searched_.insert(commit.id).second) {
      if (!find_under_other_names(commit, plan) && !plan.is_unusable) belief.rule_out_up_to(at);
      plan.is_unusable = plan.is_unusable || plan.test == nullptr;
    } else if (seen.result == Result::passed) {
      plan.can_pass = true;
      have_copies_passed_ = have_copies_passed_ || copies > 1;
      belief.observe(at, false, copies);
    } else if (seen.result == Result::failed && is_the_flake(commit, plan, round, seen)) {
      belief.observe(at, true, copies);
      return true;
    } else {
      plan.is_unusable = true;
    }
    return false;
  }

  /// Whether the failure is the flake. A commit on which the test is simply broken tells nothing.
  bool is_the_flake(const LoggedCommit& commit, Plan& plan, const Round& round,
                    const Observation& seen) {
    if (round.base.has_run_users_code) {
      result_.problem = fmt::format("A failure on {} shows nothing, since {}.",
                                    commit.id.substr(0, 7), round.base.why);
      return false;
    }
    if (seen.message == reproduction_.message || seen.signature == reproduction_.signature)
      return true;
    Condition control = lab_.plainest();
    for (const PlacedTest& needed : reproduction_.needs) control = {Company::chosen, {needed.id}};
    for (int tries = 0; tries < 3 && !plan.can_pass; ++tries)
      plan.can_pass =
          lab_.observe(launch(commit, control, plan.test), *plan.test).result == Result::passed;
    return plan.can_pass;
  }

  void note_candidates(const std::vector<LoggedCommit>& commits, const std::vector<double>& chances,
                       bool has_start, double share) {
    constexpr std::size_t kMostNamed = 10;
    std::vector<std::size_t> order(commits.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](std::size_t at) { return chances[at]; });
    best_ = commits[order.front()];
    result_.candidates.clear();
    for (const std::size_t at : order) {
      if (result_.candidates.size() == kMostNamed || (chances[at] < 0.01 && at != order.front()))
        break;
      result_.candidates.push_back({commits[at].id, commits[at].author, commits[at].subject,
                                    chances[at] * share, at == 0 && !has_start});
    }
  }

  CheckoutLab& checkout_;
  Lab& lab_ = checkout_.lab;
  const source::Git& git_ = checkout_.git();
  const Reproduction& reproduction_;
  const BisectSettings& settings_;
  const TestResult& test_ = *lab_.find(reproduction_.test);
  Bisection result_{.test = reproduction_.test};
  LoggedCommit best_;

  std::map<std::string, Plan> plans_;
  std::set<std::string> searched_;
  std::string present_;
  /// The time of the last round that needed a checkout, and of the last that did not.
  Seconds moving_{};
  Seconds running_ = lab_.expected_time(reproduction_.condition, &test_);
  std::uint32_t runs_ = 0;
  std::uint32_t tries_to_see_it_ = 0;
  std::uint32_t doubtful_copies_ = 0;
  bool has_failed_ = false;
  bool may_copy_ = true;
  bool have_copies_passed_ = false;
};

}  // namespace bisecting
}  // namespace

std::map<std::string, FailureCount> results_by_commit(const Findings& findings,
                                                      const std::string& id) {
  std::map<std::string, FailureCount> counts;
  const auto test = findings.history.find_test(id);
  const auto verdict =
      std::ranges::find(findings.judgement.verdicts, test.value_or(kNoTest), &Verdict::test);
  if (verdict == findings.judgement.verdicts.end()) return counts;
  for (RunIndex at = 0; const Run& run : findings.history.runs) {
    const bool has_flaked = std::ranges::count(verdict->flaked_in, at++) > 0;
    if (run.ran.contains(*test) && !run.info.is_provoked() && !is_proposed(run.info))
      counts[run.info.commit].add(has_flaked);
  }
  return counts;
}

Bisection bisect(CheckoutLab& checkout, const Reproduction& reproduction,
                 const BisectSettings& settings) {
  return bisecting::Bisector{checkout, reproduction, settings}.run();
}

}  // namespace flaky::experiment
