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
  /// It is not trusted because the store does not say whether its code is a fork's.
  bool unverifiable = false;
};

/// Finds which run and attempt made an artifact. It trusts the store's records, never the
/// artifact's content. Thread-safe once `list` has returned.
class RunDirectory {
 public:
  explicit RunDirectory(RunStore& store);

  /// Declares that this run is the repository's own, which saves a request.
  void trust_run(const RunInfo& subject) { trusted_run_ = subject; }
  /// Fetches the records of these runs by the page, while that is cheaper than a request for each.
  void list(std::set<std::int64_t> ids, std::uint64_t most_pages);
  void learn(RunRecord run);

  /// The run's record if it is cached. Sends no request.
  [[nodiscard]] std::optional<RunRecord> known(std::int64_t id);

  /// The most requests that `trace` may need.
  [[nodiscard]] std::uint64_t cost_of(const Candidate& candidate);
  Provenance trace(const Candidate& candidate);
  /// Like `trace`, for an artifact of the run being judged, whose trust need not be checked.
  RunInfo trace_within(const RunInfo& subject, const Candidate& candidate);
  /// `info` for another attempt of its run. Sends no request.
  RunInfo at_attempt(RunInfo info, std::uint32_t attempt);

  /// Whether this could be a trusted copy of the whole history. Sends no request.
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
  std::optional<RunInfo> trusted_run_;
  Pages<RunRecord> pages_;
  bool all_listed_ = false;
  std::mutex mutex_;
  std::map<std::int64_t, Entry> entries_;
};

}  // namespace flaky::collect
