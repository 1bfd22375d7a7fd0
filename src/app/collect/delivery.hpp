#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "app/collect/budget.hpp"
#include "app/collect/provenance.hpp"
#include "history/stored.hpp"
#include "support/limits.hpp"

namespace flaky::app::collect {

/// What came of one artifact.
struct Delivery {
  enum class Fate : std::uint8_t {
    read,
    /// Expired, deleted, or not to be believed.
    useless,
    /// Damaged or past a limit.
    bad,
    /// A later release's.
    newer,
    /// GitHub did not hand it over this time.
    failed
  };

  Fate fate = Fate::useless;
  history::Stored content;
  /// `content` is a whole history, from a run that is trusted with one.
  bool whole = false;
  /// Some of its reports could not be read.
  bool flawed = false;
  std::vector<Warning> warnings;

  /// Trying again would change nothing.
  [[nodiscard]] bool final() const { return fate != Fate::failed && fate != Fate::newer; }
};

/// Downloads and reads artifacts. Safe from any thread; trouble is a `Delivery`, not an exception.
class Courier {
 public:
  Courier(github::Client& client, RunDirectory& runs, const Limits& limits)
      : client_{client}, runs_{runs}, limits_{limits} {}

  /// `legs` is only asked which variants are matrix legs. With a `subject`, the artifact is taken
  /// to be that run's, even a fork's.
  Delivery fetch(const Parcel& parcel, const history::Ledger& legs,
                 const RunInfo* subject = nullptr);

  /// How many threads should fetch: far below the 100 requests at once that GitHub allows.
  static constexpr std::size_t kWorkers = 12;

 private:
  void read(const Parcel& parcel, const Provenance& origin, const history::Ledger& legs,
            Delivery& delivery);
  void keep_own_results(const Parcel& parcel, const RunInfo& origin, history::Stored& content);

  github::Client& client_;
  RunDirectory& runs_;
  Limits limits_;
  ByteGate gate_;
};

/// The variant that a report artifact's name gives.
std::string variant_of(const Parcel& parcel, const std::string& workflow,
                       const history::Ledger& legs);

/// Dates the tests and samples by the runs, which are one CI run's, after their times have changed.
void redate(History& history);

/// An artifact as messages name it.
std::string describe(const github::Artifact& artifact);

}  // namespace flaky::app::collect
