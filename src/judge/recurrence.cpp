#include "judge/recurrence.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace flaky::judge {
namespace {

/// In hundredths, so that sums do not depend on their order.
struct Weight {
  /// How far an episode speaks for a flake.
  int flake = 0;
  /// How far it shows that the error comes on sound code.
  int sound_code = 0;
  auto operator<=>(const Weight&) const = default;
};

constexpr Weight kEnough{250, 100};
/// Added to what is enough for each time that changes broke the test in some other way; twice
/// over for an error that only pull requests have met.
constexpr int kOftenBroken = 50;
constexpr int kMostForOftenBroken = 200;
/// An error is no flake if a flake would this rarely have spared the default branch.
constexpr double kDefaultBranchSpared = 0.02;

Weight weigh(const Episode& episode) {
  const bool on_default = episode.change == kDefaultBranch;
  if (episode.unanimous)
    return on_default && episode.only_code != kUnknownCode ? Weight{125, 34} : Weight{};
  if (episode.failures == 1) {
    if (on_default) return {150, 100};
    return episode.passed_elsewhere ? Weight{150, 50} : Weight{100, 0};
  }
  if (on_default && episode.interrupted && episode.failures_on_default <= 2) return {150, 50};
  if (episode.failures == 2) return on_default ? Weight{100, 50} : Weight{75, 0};
  return on_default ? Weight{50, 25} : Weight{35, 0};
}

/// An error in one episode of the default branch, or on one other change.
struct Sighting {
  SignatureIndex signature = 0;
  Change change = kDefaultBranch;
  std::uint32_t episode_on_default = 0;
  Weight weight;
  /// The default branch failed three or more times running.
  bool long_breakage = false;

  [[nodiscard]] auto place() const { return std::tuple{signature, change, episode_on_default}; }
};

/// Sorted by signature, with the weightiest of each change only.
std::vector<Sighting> sightings_of(const Record& record, const Episodes& episodes,
                                   const RunTable& runs) {
  std::vector<Sighting> sightings;
  for (std::size_t index = 0; index < record.troubles.size(); ++index) {
    const Trouble& trouble = record.troubles[index];
    if (!trouble.failed || runs[trouble.slot].code == kUnknownCode) continue;
    const Episode& episode = episodes.of(index);
    const bool on_default = episode.change == kDefaultBranch;
    sightings.push_back({trouble.signature, episode.change,
                         on_default ? episodes.index_of[index] : 0, weigh(episode),
                         episode.failures_on_default >= 3 && episode.longest_streak >= 3});
  }
  std::ranges::sort(sightings, [](const Sighting& a, const Sighting& b) {
    return a.place() != b.place() ? a.place() < b.place() : a.weight > b.weight;
  });
  sightings.erase(std::ranges::unique(sightings, {}, &Sighting::place).begin(), sightings.end());
  return sightings;
}

Weight total_weight(std::span<const Sighting> sightings) {
  // Branches that were cut while the default branch was broken go on failing that way.
  const bool only_long_breakage = sightings.front().change == kDefaultBranch &&
                                  std::ranges::all_of(sightings, [](const Sighting& one) {
                                    return one.change != kDefaultBranch || one.long_breakage;
                                  });
  Weight total;
  for (const Sighting& sighting : sightings) {
    const bool stale_branch = only_long_breakage && sighting.change != kDefaultBranch;
    total.flake += stale_branch ? sighting.weight.flake / 2 : sighting.weight.flake;
    total.sound_code += stale_branch ? 0 : sighting.weight.sound_code;
  }
  return total;
}

}  // namespace

std::vector<Recurrence> find_recurrences(const Record& record, const Episodes& episodes,
                                         const RunTable& runs) {
  const std::vector<Sighting> sightings = sightings_of(record, episodes, runs);
  std::vector<std::span<const Sighting>> by_error;
  for (auto first = sightings.begin(); first != sightings.end();
       first += std::ssize(by_error.back())) {
    by_error.emplace_back(std::ranges::equal_range(first, sightings.end(), first->signature, {},
                                                   &Sighting::signature));
  }
  const auto one_offs = std::ranges::count_if(by_error, [](std::span<const Sighting> error) {
    return error.size() == 1 && error.front().weight.sound_code < 50;
  });
  const int often_broken =
      static_cast<int>(std::min<std::ptrdiff_t>(one_offs * kOftenBroken, kMostForOftenBroken));

  std::vector<Recurrence> recurrences;
  for (const auto error : by_error) {
    const Weight total = total_weight(error);
    const bool spares_default = error.front().change != kDefaultBranch &&
                                std::pow(1 - runs.default_share(),
                                         static_cast<double>(error.size())) < kDefaultBranchSpared;
    const int needed = kEnough.flake + often_broken * (total.sound_code == 0 ? 2 : 1);
    if (total.flake >= needed && !spares_default) {
      recurrences.push_back({error.front().signature, static_cast<std::uint32_t>(error.size()),
                             total.sound_code >= kEnough.sound_code});
    }
  }
  return recurrences;
}

}  // namespace flaky::judge
