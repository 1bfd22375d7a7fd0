#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "judge/policy.hpp"
#include "model/findings.hpp"
#include "quarantine/list.hpp"
#include "source/marker.hpp"

namespace flaky::quarantine {

/// A quarantined test's real outcomes since some time.
struct Watch {
  /// Passes since the test's last failure of any kind.
  std::uint32_t clean_runs = 0;
  /// The runs in which the test failed with a known error, oldest first.
  std::vector<RunIndex> flakes;
};

/// How a test has been missing from the default branch's runs.
struct Absence {
  /// The number of comparable runs since the last one with the test.
  std::uint32_t runs = 0;
  /// The test has been missing too long, or too much else ran, for a filter or failed shard to
  /// explain.
  bool conclusive = false;
};

/// Answers the quarantine's questions about a history. `findings` must outlive it.
class Evidence {
 public:
  /// Judges the history again if `list`'s release dates differ from `policy`'s.
  Evidence(const Findings& findings, judge::Policy policy, const List& list);

  [[nodiscard]] const History& history() const { return findings_->history; }
  [[nodiscard]] const Findings& findings() const { return *findings_; }
  [[nodiscard]] const Judgement& judgement() const { return judgement_; }
  /// `kNoTest` if the history lacks the test. Every function below accepts `kNoTest`.
  [[nodiscard]] TestIndex index_of(std::string_view id) const;
  /// The test from the history or, failing that, rebuilt from the entry.
  [[nodiscard]] Test test_of(const Entry& entry) const;
  /// Null for a healthy test.
  [[nodiscard]] const Verdict* verdict_of(TestIndex test) const;
  [[nodiscard]] Status status_of(TestIndex test) const;
  [[nodiscard]] const TestNotes& notes_of(TestIndex test) const {
    return findings_->notes_of(test);
  }
  /// The group that shares its error; null where there is none.
  [[nodiscard]] const FailureGroup* group_of(TestIndex test) const;
  [[nodiscard]] std::vector<Execution> executions_of(TestIndex test) const;

  /// Counts only runs that surely tested the default branch as it was at `since`, or later.
  [[nodiscard]] Watch watch(const Entry& entry, Timestamp since) const;
  /// The test's newest check on the default branch, if it proved a fix and the test has not flaked
  /// on that commit or since.
  [[nodiscard]] std::optional<FixCheck> proof_of_fix(const Entry& entry) const;
  /// Errors of the latest window that the entry does not list.
  [[nodiscard]] std::vector<NewError> new_errors(const Entry& entry) const;
  /// Whether the newest flake was reported with retries, which shows that they do not hide
  /// failures.
  [[nodiscard]] bool shows_retries(TestIndex test) const;
  [[nodiscard]] Absence absence(TestIndex test) const;

 private:
  [[nodiscard]] bool on_trunk(const RunInfo& run) const;
  [[nodiscard]] bool tests_code_since(const RunInfo& run, Timestamp since) const;
  /// Whether a failure is the test's own, and not caused by a pull request or an outage.
  [[nodiscard]] bool reflects_on(TestIndex test, RunIndex run) const;

  const Findings* findings_;
  Judgement judgement_;
  std::unordered_map<std::string_view, TestIndex> indices_;
  /// Positions in the judgement.
  std::unordered_map<TestIndex, std::size_t> verdicts_;
  std::unordered_map<TestIndex, std::size_t> groups_;
  /// When each commit and each pull request was first run.
  std::unordered_map<std::string_view, Timestamp> commits_;
  std::map<std::int64_t, Timestamp> pull_requests_;
};

/// The marker that an entry records as ours.
std::optional<source::Marker> marker_of(const Entry& entry);
/// One marker for each entry that has one, so a shared marker is repeated.
std::vector<source::Marker> markers_of(const List& list);
/// Records a marker with a digest of the test's source, to detect later edits.
void record_marker(Entry& entry, const source::Marker& marker,
                   const std::optional<std::string>& normalised_code);

/// The retry markers that apply to a test.
struct Cover {
  /// Our marker: the entry's own, or one shared with another parameter case of the same test.
  std::optional<source::Marker> marker;
  /// A marker or setting that is somebody else's.
  bool foreign = false;
};

/// Answers the quarantine's questions about a tree, without editing it.
class SourceFacts {
 public:
  SourceFacts(source::SourceTree& tree, const std::string& tests_root, const List& list);

  source::Lookup find(const Test& test) { return reader_.find(test); }
  Cover cover(const Test& test, const Entry& entry);
  /// The file that a new marker would edit; empty where none can be placed.
  std::string file_to_mark(const Test& test);
  std::optional<std::string> normalised_code(const Test& test, const source::Marker& marker) {
    return reader_.normalised_code(test, marker);
  }
  /// Whether the test's source has changed since the entry's marker was placed.
  bool source_changed(const Test& test, const Entry& entry);

  /// Updates the entry's marker and `file` for a test that moved or was renamed. Returns whether
  /// `file` changed.
  bool follow(const Test& test, Entry& entry, bool is_renamed);
  /// Whether the marker is in a settings file, and selects the test by an outdated name.
  bool names_another(const source::Marker& marker, const Test& test);

 private:
  void follow_marker(const Test& test, const source::Definition& definition, Entry& entry);

  std::vector<source::Marker> held_;
  source::MarkerEditor reader_;
};

}  // namespace flaky::quarantine
