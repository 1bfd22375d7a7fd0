#include "judge/blame.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <unordered_map>

#include "judge/evidence.hpp"
#include "judge/mass_failure.hpp"
#include "judge/statistics.hpp"

namespace flaky::judge {
namespace {

constexpr std::size_t kEvidenceRuns = 3;
/// After this many base runs without the test, an older failure no longer speaks for the base.
constexpr int kLongestBaseAbsence = 3;

/// Whether a change's own failures are more than a flake at `rate` would give.
bool is_beyond_rate(std::uint32_t failures, std::uint32_t executions, double rate) {
  return failures >= 2 &&
         chance_of_at_least(failures, executions, rate) < (failures == 2 ? 0.001 : 0.01);
}

/// Failures on the change itself, this one included.
struct OwnFailures {
  std::uint32_t failures = 1;
  std::uint32_t executions = 1;
  /// With no pass between, in this lane.
  std::uint32_t streak = 1;
};

class Blamer {
 public:
  Blamer(const Records& records, const Subject& subject)
      : records_{records},
        runs_{records.runs},
        subject_{subject},
        lane_{runs_.find_lane(subject.run.info)},
        change_{runs_.find_change(subject.run.info)},
        base_{runs_.find_change({.branch = subject.base_branch})} {
    for (TestIndex test = 0; test < records.history.tests.size(); ++test) {
      if (records.has_troubles(test)) troubled_.emplace(records.history.tests[test].id, test);
    }
    for (Slot slot = 0; slot < runs_.size(); ++slot) {
      if (is_same_run(info_at(slot), subject.run.info)) own_slot_ = slot;
    }
    mass_errors_ = mass_errors(subject.run, silent_signature(subject.tables), [&](TestIndex test) {
      const auto known = troubled_.find(subject.tables.tests[test].id);
      return known != troubled_.end() && records.never_passes(known->second);
    });
  }

  [[nodiscard]] BlamedFailure blame(const Incident& incident) const {
    const Test& test = subject_.tables.tests[incident.test];
    BlamedFailure failure{
        .test = test.id,
        .variant = subject_.run.info.variant,
        .signature = subject_.tables.signatures[incident.signature],
        .message = std::string{subject_.tables.message_of(incident.test, incident.signature)}};
    if (const auto mass = mass_errors_.find(incident.signature); mass != mass_errors_.end()) {
      failure.blame = Blame::mass;
      failure.ground = BlameGround::shared_error;
      failure.count = mass->second;
      return failure;
    }
    failure.edited = subject_.edits && subject_.edits(test);
    if (const auto known = troubled_.find(test.id); known != troubled_.end())
      weigh(failure, records_.of(known->second));
    return failure;
  }

 private:
  [[nodiscard]] const RunInfo& info_at(Slot slot) const {
    return records_.history.runs[runs_[slot].run].info;
  }

  [[nodiscard]] bool is_own_change(Slot slot) const {
    return change_ != kDefaultBranch && runs_[slot].change == change_;
  }

  [[nodiscard]] bool has_error(const Trouble& trouble, const BlamedFailure& failure) const {
    return records_.history.signatures[trouble.signature] == failure.signature;
  }

  /// The failures with this error that `change` ends in before this run, newest first.
  [[nodiscard]] std::vector<Slot> streak_on(std::optional<Change> change, const Record& record,
                                            const BlamedFailure& failure) const {
    std::vector<Slot> streak;
    if (lane_ == nullptr) return streak;
    const SlotRange earlier = slots_before(runs_, *lane_, subject_.run.info);
    int absent = 0;
    for (Slot slot = earlier.end; slot-- > earlier.begin && absent <= kLongestBaseAbsence;) {
      if (runs_[slot].change != change || slot == own_slot_) continue;
      const Trouble* trouble = record.failure_at(slot);
      if (!record.ran.contains(slot) ||
          (trouble != nullptr && trouble->finding == Finding::mass_failure)) {
        absent += streak.empty() ? 1 : 0;
      } else if (trouble != nullptr && has_error(*trouble, failure)) {
        streak.push_back(slot);
      } else {
        break;
      }
    }
    return streak;
  }

  [[nodiscard]] OwnFailures own_failures(const Record& record, const BlamedFailure& failure) const {
    OwnFailures own{.streak =
                        static_cast<std::uint32_t>(streak_on(change_, record, failure).size()) + 1};
    // Variants where the change never failed the test would only water the count down.
    for (const Lane& lane : runs_.lanes()) {
      std::uint32_t failures = 0;
      std::uint32_t executions = 0;
      for (Slot slot = lane.slots.begin; slot < lane.slots.end; ++slot) {
        if (!is_own_change(slot) || slot == own_slot_ || !record.ran.contains(slot)) continue;
        const Trouble* trouble = record.failure_at(slot);
        if (trouble != nullptr && trouble->finding == Finding::mass_failure) continue;
        ++executions;
        failures += trouble != nullptr && has_error(*trouble, failure) ? 1 : 0;
      }
      own.failures += failures;
      own.executions += failures > 0 || &lane == lane_ ? executions : 0;
    }
    return own;
  }

  /// Why earlier flakes do or do not account for the failure. Collects those that do.
  [[nodiscard]] BlameGround flake_ground(const Evidence& evidence, const BlamedFailure& failure,
                                         std::vector<Slot>& alike) const {
    BlameGround ground = BlameGround::unknown_error;
    for (const Trouble& trouble : evidence.record.troubles) {
      if (!is_flake(trouble.finding) || !has_error(trouble, failure)) continue;
      if (evidence.unproven.contains(trouble.signature)) return BlameGround::unproven;
      alike.insert(alike.begin(), trouble.slot);
    }
    if (!alike.empty()) ground = BlameGround::other_variant;
    const auto flakes_here = [&](const Trouble& one) {
      return is_flake(one.finding) && &runs_.lane_of(one.slot) == lane_;
    };
    if (!alike.empty() && std::ranges::any_of(evidence.record.troubles, flakes_here))
      ground = BlameGround::known_flake;
    std::ranges::sort(alike, std::greater{}, [&](Slot slot) { return runs_[slot].run; });
    return ground;
  }

  /// A test that is broken in one variant can still be a known flake in another.
  [[nodiscard]] bool flakes_now(const Evidence& evidence) const {
    if (evidence.status != Status::broken) return evidence.status == Status::flaky;
    return std::ranges::any_of(evidence.record.troubles, [&](const Trouble& one) {
      return is_flake(one.finding) && runs_.is_latest(one.slot);
    });
  }

  void weigh(BlamedFailure& failure, const Record& record) const {
    Record others = record;
    others.leave_out(runs_.size(),
                     [&](Slot slot) { return slot == own_slot_ || is_own_change(slot); });
    const int min_flips = records_.policy.min_flips;
    const bool flagged = records_.policy.rule == Rule::evidence ||
                         flakes_now(weigh_evidence(others, runs_, Rule::flips, min_flips));
    const Evidence evidence = weigh_evidence(std::move(others), runs_, Rule::evidence, min_flips);
    failure.rate = evidence.flake_rate(runs_);
    // A test that has lately become flakier is held to its new rate.
    const double rate =
        std::max({failure.rate.value(), evidence.flake_rate(runs_, true).value(), 0.001});
    const double capped = std::min(rate, 0.99);

    const std::vector<Slot> base = streak_on(base_, record, failure);
    const OwnFailures own = own_failures(record, failure);
    const bool base_broken =
        is_breakage(static_cast<std::uint32_t>(base.size()), capped) ||
        std::ranges::any_of(base, [&](Slot slot) {
          const Trouble* trouble = evidence.record.failure_at(slot);
          return trouble != nullptr && trouble->finding == Finding::failing_streak;
        });
    // With no flake on record there is no rate to be beyond, and only three in a row tell.
    const bool beyond = failure.rate.failures == 0
                            ? own.streak >= 3
                            : is_beyond_rate(own.failures, own.executions, capped) ||
                                  is_beyond_rate(own.streak, own.streak, capped);
    failure.persistent = base_broken || beyond;

    std::vector<Slot> backing;
    if (flagged && flakes_now(evidence)) failure.ground = flake_ground(evidence, failure, backing);
    if (failure.ground == BlameGround::known_flake && !failure.persistent && !failure.edited) {
      failure.blame = Blame::flaky;
    } else if (!base.empty() && (failure.ground != BlameGround::known_flake || base_broken)) {
      failure.blame = Blame::base;
      failure.ground = BlameGround::failing_on_base;
      failure.count = static_cast<std::uint32_t>(base.size());
      backing = base;
    } else if (failure.ground == BlameGround::known_flake) {
      failure.ground = failure.edited ? BlameGround::test_edited : BlameGround::beyond_known_rate;
      failure.count = std::max(own.failures, own.streak);
    }
    backing.resize(std::min(backing.size(), kEvidenceRuns));
    for (const Slot slot : backing) failure.evidence.push_back(info_at(slot));
  }

  const Records& records_;
  const RunTable& runs_;
  const Subject& subject_;
  /// Null, empty or `kNoSlot` where the history has no such thing.
  const Lane* lane_;
  std::optional<Change> change_;
  std::optional<Change> base_;
  Slot own_slot_ = kNoSlot;
  std::unordered_map<std::string_view, TestIndex> troubled_;
  std::map<SignatureIndex, std::uint32_t> mass_errors_;
};

}  // namespace

bool is_same_run(const RunInfo& a, const RunInfo& b) {
  return std::tie(a.id, a.attempt, a.variant, a.fingerprint) ==
         std::tie(b.id, b.attempt, b.variant, b.fingerprint);
}

SlotRange slots_before(const RunTable& runs, const Lane& lane, const RunInfo& run) {
  if (run.time_source == TimeSource::name_order) return lane.slots;
  return {lane.slots.begin, runs.since(lane.slots, run.started_at + Timestamp::duration{1}).begin};
}

std::vector<BlamedFailure> blame(const Records& records, const Subject& subject) {
  std::vector<BlamedFailure> failures;
  if (subject.run.incidents.empty()) return failures;
  const Blamer blamer{records, subject};
  for (const Incident& incident : subject.run.incidents) {
    if (incident.outcome == Outcome::failed) failures.push_back(blamer.blame(incident));
  }
  return failures;
}

}  // namespace flaky::judge
