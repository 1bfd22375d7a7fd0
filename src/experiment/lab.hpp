#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "execute/driver.hpp"
#include "execute/rounds.hpp"
#include "model/experiment.hpp"

/// Searches for what makes tests fail, as docs/fixing.md describes them. Pure over a `Trial`.
namespace flaky::experiment {

/// The user's own command, with nothing changed.
inline Condition whole_suite() { return {.company = Company::suite}; }

/// `base` at the end of a month, and around midnight.
std::vector<Condition> with_other_clocks(const Condition& base);

/// `base` under each setting that differs from machine to machine.
std::vector<Condition> with_other_settings(const Condition& base);
/// In words, those of them that this system cannot provide.
std::vector<std::string> untried_on_this_system();

using execute::Round;
using execute::TestResult;
using Ids = std::vector<std::string>;

/// The time is up, or the user has interrupted. Each search catches it, and gives what it has.
struct OutOfTime : std::exception {};

/// What a `Lab` needs to run tests, and what its runner can do.
struct Harness {
  execute::Trial trial;
  /// The runner's own command for a request; see `Driver::plain_command`.
  std::function<execute::Words(const execute::Request&)> plain_command;
  execute::RunnerTraits traits;
  bool can_select = true;
  /// The user's test command.
  execute::Words command;
  /// A flaky-detector command that reproduces the failure, for when the runner has none.
  std::function<std::string(const std::string& id, const Condition&)> own_command;
  /// Switches to another revision; see `Session::use_other`.
  std::function<void(workspace::Revision)> use_other;
  /// The `faketime` program is installed, and works with this runner.
  bool can_shift_clock = false;
  /// This program's name in the commands that are printed for people to run.
  std::string program;
  /// Tells the user how it is going.
  std::function<void(const std::string&)> say = [](const std::string&) {};
};

/// What a round shows of one test.
struct Observation {
  enum class Result : std::uint8_t { absent, passed, failed, other_error };

  Result result = Result::absent;
  /// The test is `absent` because it was skipped. Reports show an expected failure this way too.
  bool was_skipped = false;
  /// It failed, and then passed on one of the runner's own retries.
  bool was_rescued = false;
  /// The process died or hung, and no report tells in which test.
  bool is_unattributed = false;
  std::string signature;
  std::string message;
  std::string raw_failure;
  /// The tests that ran before it in its process.
  Ids before;
};

/// What a round is to do besides running a condition, as in `execute::Request`.
struct Extras {
  std::uint32_t forked_pairs = 0;
  std::uint32_t copies = 1;
  std::optional<std::vector<std::string>> restored_state;
  bool lists_files = false;
  std::optional<std::vector<std::string>> restored_files;
};

/// Knows a suite's tests, runs them under conditions, and keeps the time.
class Lab {
 public:
  /// `first` is a round of the user's command.
  Lab(Round first, Harness harness, Seconds budget, std::uint32_t seed);

  /// Null for a test that no round has run.
  [[nodiscard]] const TestResult* find(std::string_view id) const;
  [[nodiscard]] const TestResult* find(const execute::TestName& name) const;
  [[nodiscard]] const std::deque<TestResult>& tests() const { return tests_; }
  [[nodiscard]] const Round& first() const { return first_; }
  [[nodiscard]] const Harness& harness() const { return harness_; }
  [[nodiscard]] SuiteOutline outline() const;
  /// The simplest condition that the runner allows.
  [[nodiscard]] Condition plainest() const;
  /// The tests that can be made to run before this one, in its process.
  [[nodiscard]] Ids company_of(const TestResult& test) const;

  /// With no `test`, only the condition's other tests run. These two throw `OutOfTime`.
  Round run(const Condition& condition, const TestResult* test, const Extras& extras = {});
  Round run_plain_command(const Condition& condition, const TestResult& test,
                          std::uint32_t forked_pairs = 0);
  [[nodiscard]] Observation observe(const Round& round, const TestResult& test) const;
  /// The command as a line for a shell; empty if the runner has none.
  std::string plain_command(const Condition& condition, const TestResult& test);

  /// From now on, rounds run in a checkout of that revision or, with none, in the user's.
  void move_to(std::optional<workspace::Revision> revision);
  [[nodiscard]] bool is_elsewhere() const { return is_elsewhere_; }
  void learn_tests(const Round& round);
  /// Prints `describe()` and the time left, unless it did so a moment ago.
  void report_progress(const std::function<std::string()>& describe);

  std::uint32_t new_seed();
  /// The seed of the last round.
  [[nodiscard]] std::uint32_t last_seed() const { return last_seed_; }
  [[nodiscard]] std::uint32_t rounds() const { return launches_; }
  [[nodiscard]] Seconds spent() const { return rounds_.spent(); }
  [[nodiscard]] Seconds left() const { return rounds_.left(); }
  [[nodiscard]] Seconds expected_time(const Condition& condition, const TestResult* test) const;
  /// Until the next call, `OutOfTime` comes after this long at the latest.
  void allow(Seconds time = Seconds::max()) { rounds_.budget = std::min(budget_, spent() + time); }

 private:
  [[nodiscard]] std::string_view process_of(const TestResult& test) const;
  [[nodiscard]] const TestResult& function_of(const TestResult& test) const;
  [[nodiscard]] bool is_company(const TestResult& other, const TestResult* test) const;
  [[nodiscard]] std::vector<const TestResult*> tests_for(const Condition& condition,
                                                         const TestResult* test) const;
  [[nodiscard]] execute::Request request_for(const Condition& condition,
                                             const TestResult* test) const;
  [[nodiscard]] execute::Request plain_request(const Condition& condition,
                                               const TestResult& test) const;
  Round launch(execute::Request request, bool is_stressed);
  bool note_crashers(const execute::Request& request, const Round& round, const TestResult* test);

  Round first_;
  Harness harness_;
  std::deque<TestResult> tests_;
  std::map<std::string_view, const TestResult*> by_id_;
  std::map<execute::TestName, const TestResult*> by_name_;
  /// Tests that crashed their process. They are no longer run before other tests.
  std::set<const TestResult*> crashers_;
  std::mt19937 seeds_;
  std::uint32_t last_seed_ = 0;
  std::uint32_t launches_ = 1;
  Seconds budget_;
  execute::Rounds rounds_{harness_.trial, budget_};
  Seconds reported_at_{};
  bool is_elsewhere_ = false;
  /// The next round needs a checkout, and perhaps a build.
  bool has_just_moved_ = false;
  /// What a round takes besides its tests.
  Seconds start_up_{};
};

/// One test's failure in a round, as a history of one run.
History failure_in(const Round& round, const TestResult& test, const Observation& seen);

/// Records experiments as one run. Each test of `flakes`, which come from `failure_in`, is recorded
/// as a pass on a retry.
History record(std::vector<History> flakes, RunInfo info);

}  // namespace flaky::experiment
