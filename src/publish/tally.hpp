#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "model/findings.hpp"

namespace flaky::publish {

/// Identifies one of the steps that report on a change.
struct LegIdentity {
  /// The path of the workflow's file.
  std::string workflow;
  std::string job;
  std::string step;
  std::string variant;
  std::string shard;
  /// The job's matrix values, in any form that stays the same.
  std::string matrix;
  /// The step reports on another workflow's run, so its own job means nothing to a reader.
  bool relayed = false;
  /// Calls of one reusable workflow differ only in these two. The id is new in every attempt, and 0
  /// if unknown. The caller is usually unknown.
  std::int64_t job_id = 0;
  std::string caller;

  /// Different for every step of a run. Comments store it.
  [[nodiscard]] std::string key() const;
  /// For people, such as "ci / test (windows, shard 2)".
  [[nodiscard]] std::string label() const;
};

/// The part of a key that stays the same across runs and across calls of a reusable workflow.
std::string_view lasting_part(std::string_view key);

/// One step's result. Each matrix leg of each workflow has its own.
struct LegResult {
  /// From `LegIdentity::label`.
  std::string label;
  std::string workflow;
  /// As in `LegIdentity`.
  std::int64_t job_id = 0;
  std::string caller;
  std::string url;
  std::int64_t run = 0;
  std::uint32_t attempt = 1;
  /// Increases each time that this result is replaced.
  std::uint32_t revision = 0;
  /// The result was read from the run's artifacts, so it may repeat other legs' results.
  bool whole_run = false;
  /// A hash of `triage` before it was shortened to fit.
  std::string digest;
  Triage triage;
  /// Failures that were cut from `triage`, and how many of those were new.
  std::uint32_t unlisted = 0;
  std::uint32_t unlisted_new = 0;

  [[nodiscard]] auto age_rank() const { return std::tuple{run, attempt, revision}; }
};

/// The results for one commit of a change, which its comment carries from step to step.
/// Merging in any order, any number of times, gives the same legs.
struct Tally {
  std::string commit;
  /// By the key of each leg's first result for this commit.
  std::map<std::string, LegResult> legs;
  /// The labels of legs that failed on the commit before and have not reported on this one.
  std::map<std::string, std::string> awaited;

  /// Merges in the newer results of `other`. If the commits differ, `head` wins or, if neither is
  /// `head`, the commit with the later run.
  void absorb(const Tally& other, const std::string& head);
  /// Returns the key of the result that `leg` repeats or replaces, or else `key`.
  [[nodiscard]] std::string place_for(const std::string& key, const LegResult& leg) const;
  /// Whether this tally has every result of `other`, or a newer one.
  [[nodiscard]] bool covers(const Tally& other) const;

  /// Every leg's failures as one.
  [[nodiscard]] Triage combined() const;
  [[nodiscard]] std::vector<std::string> notices() const;
  /// Links to the runs' pages, which show the job summaries.
  [[nodiscard]] std::vector<Link> links() const;
};

// A tally as the hidden lines that open the comment.

inline constexpr std::string_view kCommentMarker = "<!-- flaky-detector -->";

/// Returns the marker and the packed tally. To fit, it first drops evidence and messages, then all
/// but the first failures of each leg.
std::string write_tally_block(Tally tally, std::size_t max_bytes);
/// Nothing where the comment does not open with a whole block.
std::optional<Tally> read_tally_block(std::string_view comment);
/// The comment without its hidden block.
std::string_view visible_part(std::string_view comment);

/// A short hash of the triage.
std::string digest_of(const Triage& triage);

}  // namespace flaky::publish
