#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/test.hpp"
#include "model/test_set.hpp"

namespace flaky {

/// A position in `History::signatures`.
using SignatureIndex = std::uint32_t;
inline constexpr SignatureIndex kNoSignature = std::numeric_limits<SignatureIndex>::max();

/// Shared, since most runs list the same tests in the same order. Null when empty. A test that has
/// been pruned leaves `kNoTest` in its place.
using TestList = std::shared_ptr<const std::vector<TestIndex>>;

/// One value of a named column. Merging, pruning and storing treat all cells alike, so they keep
/// those that only a later release understands. docs/formats.md has the rules.
struct Cell {
  /// The test and signature that the cell is about, if any.
  TestIndex test = kNoTest;
  SignatureIndex signature = kNoSignature;
  /// Distinguishes cells with the same test and signature. A merge keeps every key.
  std::string key;

  /// Of two cells for one key, a merge keeps the greater value, and then the greater list. Keys and
  /// values are any bytes from a file: check and clean them before use.
  std::string value;
  TestList tests;
};

/// The named columns of a run that are kept in memory as plain cells.
namespace run_column {
/// An incident's errors; see `ErrorDetail`.
inline constexpr const char* kErrors = "errors";
/// The tests that each job ran or skipped, and those with an incident in it; see `JobPart`.
inline constexpr const char* kJobTests = "job-tests";
inline constexpr const char* kJobIncidents = "job-troubles";
/// Keyed by the classes whose passes came from a cache.
inline constexpr const char* kReplayed = "replayed";
/// For each report with a few failures, its tests in order. The cell's test is the last failure.
inline constexpr const char* kOrder = "order";
/// The same for a report with no failure, keyed by its first test's id.
inline constexpr const char* kPassingOrder = "passing-order";
/// The gate's result, if it saw failures. If jobs disagree, a merge keeps `kGateRed`.
inline constexpr const char* kGate = "gate";
inline constexpr const char* kGateGreen = "green";
inline constexpr const char* kGateRed = "red";
/// For each test that `run` re-ran, a sentence on what the re-runs showed.
inline constexpr const char* kProofs = "proofs";
/// Keyed by test id; see history/experiment_notes.hpp.
inline constexpr const char* kReproductions = "reproductions";
inline constexpr const char* kFixChecks = "fix-checks";
/// One empty cell, if the run's reports are much older than the run.
inline constexpr const char* kStale = "stale";
}  // namespace run_column

/// By the column's name. Cells are sorted by test, signature and key, and no two share all three.
using NamedColumns = std::map<std::string, std::vector<Cell>>;

/// Removes the first line of a key that has several, and returns it.
inline std::string_view take_line(std::string_view& key) {
  const std::string_view line = key.substr(0, key.find('\n'));
  key.remove_prefix(std::min(line.size() + 1, key.size()));
  return line;
}

/// Empty where there is no such column.
inline std::span<const Cell> cells_in(const NamedColumns& columns, const char* column) {
  const auto found = columns.find(column);
  return found != columns.end() ? found->second : std::span<const Cell>{};
}

/// A position in `History::runs`.
using RunIndex = std::uint32_t;

/// Why a run was made. It is text, so that a purpose from a later release is kept as it is.
namespace run_purpose {
/// A normal CI run.
inline constexpr std::string_view kOrdinary;
/// Failed tests were run again, to see whether they pass.
inline constexpr std::string_view kRerun = "rerun";
/// Tests were run many times, to see whether they fail.
inline constexpr std::string_view kRepeat = "repeat";
/// A summary of experiments. It holds only the tests that both passed and failed in them.
inline constexpr std::string_view kExperiment = "experiment";
}  // namespace run_purpose

/// Where a run's time comes from, weakest first. With `name_order` the run has no time of its own
/// and borrows that of its neighbour by name.
enum class TimeSource : std::uint8_t { name_order, report, metadata };

/// What started a run, on any forge.
enum class EventKind : std::uint8_t {
  other,
  push,
  /// The run tests a pull request merged into its base.
  pull_request,
  /// Something else about a pull request, such as a review. The run may test any commit.
  pull_request_activity,
  merge_queue
};

/// Made by `history::event_named` or `history::event_of`.
struct RunEvent {
  EventKind kind = EventKind::other;
  /// The forge's name for the event, which is what is stored; empty if unknown. Rules use `kind`.
  std::string name;

  [[nodiscard]] bool is_about_a_pull_request() const {
    return kind == EventKind::pull_request || kind == EventKind::pull_request_activity;
  }
  bool operator==(const RunEvent&) const = default;
};

/// Runs with equal `id`, `attempt`, `variant` and `fingerprint` are parts of one run.
struct RunInfo {
  std::string id;
  std::uint32_t attempt = 1;
  std::string variant;
  /// Distinguishes reports that share a file name. Empty if the id came from metadata.
  std::string fingerprint;

  /// Outcomes are compared only within one workflow and variant.
  std::string workflow;
  /// The commit that was tested: for a pull request, the merge commit. Empty when unknown.
  std::string commit;
  /// A pull request's own head. Equal heads do not prove equal code, since the base moves.
  std::string head_commit;
  std::string branch;
  std::optional<std::int64_t> pull_request;
  RunEvent event;
  std::string url;
  Timestamp started_at{};
  TimeSource time_source = TimeSource::name_order;

  /// See `run_purpose`. A provoked run needs its own id, or it is merged with the ordinary run.
  std::string purpose;
  /// The CI job, and the repository as `owner/name`. Empty when unknown.
  std::string job;
  std::string repository;

  /// True for every purpose but the ordinary one, including purposes that we do not know.
  [[nodiscard]] bool is_provoked() const { return purpose != run_purpose::kOrdinary; }
};

/// A test that failed in a run, or passed only on a retry.
struct Incident {
  TestIndex test = 0;
  /// The last failed attempt's signature. Its text is empty if the report gives no error.
  SignatureIndex signature = 0;
  /// The test listed just before this one in its report.
  TestIndex ran_after = kNoTest;
  float seconds = 0;
  /// Attempts before the last.
  std::uint16_t retries = 0;
  /// `failed`, or `passed` with `retries` above 0.
  Outcome outcome = Outcome::failed;
};

/// The reports of one attempt of one CI run in one variant.
struct Run {
  RunInfo info;
  /// Tests that passed or failed.
  TestSet ran;
  /// Disjoint from `ran`.
  TestSet skipped;
  /// Passes from a cache, once `judge::count_executions` has taken them out of `ran`. Not stored.
  TestSet replayed;
  /// Sorted by test, one for each at most. A test in `ran` without one passed first time.
  std::vector<Incident> incidents;
  /// How many tests each shard ran, by the shard's label. Empty for an unsharded run.
  std::map<std::string, std::uint32_t> shards;
  /// Time spent in tests. For a run merged from parts, the longest part's time.
  float seconds = 0;
  /// A report could not be read, or showed a crash or a failure outside any test.
  bool damaged = false;
  /// About the run or, where a cell names a test, about that test's incident.
  NamedColumns named;

  [[nodiscard]] const Incident* incident_of(TestIndex test) const;
  /// A summary of experiments is never empty, even with no tests.
  [[nodiscard]] bool is_empty() const {
    return ran.empty() && skipped.empty() && info.purpose != run_purpose::kExperiment;
  }
  [[nodiscard]] bool has_failure() const;
  [[nodiscard]] std::span<const Cell> cells(const char* column) const {
    return cells_in(named, column);
  }
};

/// The start of the names of a merge queue's branches: `gh-readonly-queue/BASE/pr-N-COMMIT`.
inline constexpr std::string_view kQueuePrefix = "gh-readonly-queue/";

/// Returns the N of a merge queue's branch.
inline std::optional<std::int64_t> queued_pull_request(std::string_view branch) {
  constexpr std::string_view kStart = "/pr-";
  const auto start =
      branch.starts_with(kQueuePrefix) ? branch.rfind(kStart) : std::string_view::npos;
  std::int64_t number = 0;
  if (start != std::string_view::npos)
    std::from_chars(branch.data() + start + kStart.size(), branch.data() + branch.size(), number);
  return number > 0 ? std::optional{number} : std::nullopt;
}

/// What a run tested.
enum class ChangeKind : std::uint8_t { branch, pull_request, merge_group };

inline ChangeKind change_kind(const RunInfo& run) {
  if (run.event.kind == EventKind::merge_queue || run.branch.starts_with(kQueuePrefix))
    return ChangeKind::merge_group;
  return run.pull_request || run.event.is_about_a_pull_request() ? ChangeKind::pull_request
                                                                 : ChangeKind::branch;
}

/// The run tested a change that is still to be merged.
inline bool is_proposed(const RunInfo& run) { return change_kind(run) != ChangeKind::branch; }

}  // namespace flaky
