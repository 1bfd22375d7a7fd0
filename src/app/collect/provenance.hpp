#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "app/collect/names.hpp"
#include "github/runs.hpp"
#include "model/run.hpp"

namespace flaky::app::collect {

/// How far an artifact is believed.
enum class Standing : std::uint8_t { nothing, own_results, whole_history };

struct Provenance {
  Standing standing = Standing::nothing;
  /// The run and attempt that made the artifact, without a variant.
  RunInfo info;
};

/// Runs of these events belong to the default branch, yet may test or pass on a fork's code.
bool may_relay_a_fork(std::string_view event);

/// Tells from GitHub's own records, never from an artifact's content, whose results it holds. Safe
/// from any thread once `list` is done.
class RunDirectory {
 public:
  RunDirectory(github::Client& client, std::string repository_url, std::string default_branch);

  /// The event has shown this run to be the repository's own, which saves asking.
  void vouch_for(const RunInfo& subject) { vouched_ = subject; }
  /// Learns of these runs by the page, for as long as that is cheaper than asking for each.
  void list(std::set<std::int64_t> ids, std::uint64_t most_pages);
  /// Sends nothing.
  [[nodiscard]] std::optional<github::WorkflowRun> known(std::int64_t id);

  /// The most requests that `trace` may need.
  [[nodiscard]] std::uint64_t cost_of(const Parcel& parcel);
  Provenance trace(const Parcel& parcel);
  /// For an artifact of the run that the event describes, which needs no vetting.
  RunInfo trace_within(const RunInfo& subject, const Parcel& parcel);
  /// `info` for another attempt of its run. Sends nothing.
  RunInfo at_attempt(RunInfo info, std::uint32_t attempt);

  /// Without a request: whether this could be a whole history to believe.
  [[nodiscard]] bool may_be_whole(const Parcel& parcel) const;

 private:
  struct Entry {
    std::mutex mutex;
    bool asked = false;
    std::optional<github::WorkflowRun> run;
    std::map<std::uint32_t, std::optional<Timestamp>> starts;
  };

  [[nodiscard]] bool vouched(const Parcel& parcel) const;
  Entry& entry(std::int64_t id);
  std::optional<github::WorkflowRun> find(std::int64_t id);
  std::uint32_t attempt_by_time(const github::WorkflowRun& run, Timestamp created_at);
  std::uint32_t attempt_of(const Parcel& parcel, const github::WorkflowRun& run);
  [[nodiscard]] Standing standing_of(const github::WorkflowRun& run) const;

  github::Client& client_;
  std::string repository_url_;
  std::string default_branch_;
  std::optional<RunInfo> vouched_;
  github::PagedList pages_;
  std::mutex mutex_;
  std::map<std::int64_t, Entry> entries_;
};

}  // namespace flaky::app::collect
