#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/history.hpp"
#include "reports/disagreements.hpp"
#include "reports/identify.hpp"
#include "reports/report.hpp"

namespace flaky::reports {

/// Builds one thread's `History`, a run at a time. The result does not depend on the order of runs,
/// or on how they are divided among recorders.
class Recorder {
 public:
  /// Adds the report to the open run. Call `identify` with `ids()` first. `time` is the run's
  /// start, as far as it is known yet.
  void add(const Report& report, const std::string& path, Timestamp time);
  TestIds& ids() { return ids_; }

  /// Turns failures that passed in a later re-run report into passes on a retry. Returns how many
  /// other tests passed in one report and failed in another, and so count as failed.
  std::size_t resolve_disagreements(bool step_succeeded);
  /// Finishes the open run, and returns it so that the caller can add to it.
  Run& close_run(RunInfo info, const std::string& shard, bool keeps_every_error);

  /// Histories to merge, in this order.
  static std::vector<History> finish(std::span<Recorder* const> recorders);

 private:
  /// A set of tests, as bits.
  struct Bits {
    std::vector<std::uint64_t> words;
    void add(TestIndex test) { words[test / 64] |= std::uint64_t{1} << (test % 64); }
  };

  struct OpenRun {
    Bits ran;
    Bits skipped;
    std::vector<Incident> incidents;
    std::vector<ReportOutline> reports;
    NamedColumns named;
    /// How many tests each error has failed.
    std::unordered_map<SignatureIndex, std::uint32_t> failures_by_signature;
    std::uint32_t position = 0;
    double seconds = 0;
  };

  TestIndex index_of(const Case& test, Timestamp time);
  TestIndex add_test(const Case& test, Timestamp time);
  /// Records the report's test order. `last_with_incident` is its last test with an incident, or
  /// `kNoTest`.
  void note_order(TestIndex last_with_incident);
  void note_place(TestIndex index, const Case& test, const Report& report, Timestamp time);
  void note_pass(Test& known, float seconds, TestIndex previous, Timestamp time);
  SignatureIndex note_failure(TestIndex index, const Case& test, const Report& report,
                              Timestamp time);
  SignatureIndex signature_index(std::string signature);
  void join_errors(std::vector<Incident>& sorted);
  TestSet shared_set(const Bits& bits);

  History history_;
  TestIds ids_;
  /// Indexed by id number. `kNoTest` for an id that was only ever a repeated name.
  std::vector<TestIndex> tests_;
  /// By test: the number of its id, and the file that reports give for it.
  std::vector<TestIds::Number> numbers_;
  std::vector<std::string> claimed_files_;
  std::vector<bool> has_namesake_;
  /// Further tests with the same id, in other files or packages. Merging decides whether they are
  /// different tests.
  std::unordered_multimap<TestIds::Number, TestIndex> in_other_files_;
  /// By test: the time of the report that gave its file and line.
  std::vector<Timestamp> placed_at_;
  std::unordered_map<std::string, SignatureIndex> signatures_;
  /// Keyed by a hash of the members, so that runs with the same tests share one set.
  std::unordered_map<std::uint64_t, TestSet> sets_;
  /// The test order of the current report, and the last order stored for each first test.
  std::vector<TestIndex> order_;
  std::unordered_map<TestIndex, TestList> orders_;
  OpenRun open_;
};

}  // namespace flaky::reports
