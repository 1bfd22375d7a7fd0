#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "collect/names.hpp"
#include "collect/run_store.hpp"
#include "model/run.hpp"

namespace flaky::collect {

struct Provenance {
  Trust trust = Trust::nothing;
  /// The run and attempt that made the artifact, without a variant.
  RunInfo info;
  /// It is not believed because the store does not tell whether its code is a fork's.
  bool unverifiable = false;
};

/// Tells from the store's own records, never from an artifact's content, whose results it holds.
/// Safe from any thread once `list` is done.
class RunDirectory {
 public:
  explicit RunDirectory(RunStore& store);

  /// This run is known to be the repository's own, which saves asking.
  void vouch_for(const RunInfo& subject) { vouched_ = subject; }
  /// Learns of these runs by the page, for as long as that is cheaper than asking for each.
  void list(std::set<std::int64_t> ids, std::uint64_t most_pages);
  void learn(RunRecord run);

  /// Sends nothing.
  [[nodiscard]] std::optional<RunRecord> known(std::int64_t id);

  /// The most requests that `trace` may need.
  [[nodiscard]] std::uint64_t cost_of(const Candidate& candidate);
  Provenance trace(const Candidate& candidate);
  /// For an artifact of the run that is being judged, which needs no vetting.
  RunInfo trace_within(const RunInfo& subject, const Candidate& candidate);
  /// `info` for another attempt of its run. Sends nothing.
  RunInfo at_attempt(RunInfo info, std::uint32_t attempt);

  /// Without a request: whether this could be a whole history to believe.
  [[nodiscard]] bool may_be_whole_history(const Candidate& candidate) const;

 private:
  struct Entry {
    std::mutex mutex;
    bool asked = false;
    std::optional<RunRecord> run;
    std::map<std::uint32_t, std::optional<Timestamp>> starts;
  };

  [[nodiscard]] bool vouched(const Candidate& candidate) const;
  Entry& entry(std::int64_t id);
  std::optional<RunRecord> find(std::int64_t id);
  std::uint32_t attempt_by_time(const RunRecord& run, Timestamp created_at);
  std::uint32_t attempt_of(const Candidate& candidate, const RunRecord& run);

  RunStore& store_;
  std::string default_branch_;
  std::optional<RunInfo> vouched_;
  Pages<RunRecord> pages_;
  bool all_listed_ = false;
  std::mutex mutex_;
  std::map<std::int64_t, Entry> entries_;
};

}  // namespace flaky::collect
