#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/totals.hpp"

namespace flaky {

/// What changed for one test.
struct DigestItem {
  enum class Kind : std::uint8_t { newly_flaky, worse, fixed, overdue };

  Kind kind = Kind::newly_flaky;
  /// Empty where the digest is of one repository.
  std::string repository;
  std::string test;
  std::vector<std::string> owners;
  /// The test's flake rate in the period, and before the period.
  FailureRate rate;
  FailureRate rate_before;
  /// For `worse`: it now fails every run.
  bool broken = false;
  /// For `fixed`, the time to fix; for `overdue`, the time in quarantine.
  std::optional<double> days;
  /// For a `fixed` test that left the quarantine: when its release was proposed.
  std::optional<Timestamp> released;
};

/// What changed in a period.
struct Digest {
  /// A repository's name, or the number of repositories.
  std::string subject;
  /// Empty where it covers every owner's tests.
  std::string owner;
  Timestamp start{};
  Timestamp end{};
  /// By kind, and then the most flakes first.
  std::vector<DigestItem> items;
  Totals totals;
  /// The change from the previous period of the same length.
  Direction direction;
  /// Where to read more; may be empty.
  std::string url;
  /// Releases from quarantine dated before the period. A release is listed only once merged, which
  /// may be after the digest for its date went out, so it may still need reporting.
  std::vector<DigestItem> earlier_releases;

  /// Moves `earlier_releases` into `items`, and drops each release that `is_news` rejects.
  template <class IsNews>
  void choose_releases(const IsNews& is_news) {
    items.insert(items.end(), earlier_releases.begin(), earlier_releases.end());
    earlier_releases.clear();
    std::erase_if(items, [&](const DigestItem& item) { return item.released && !is_news(item); });
    std::ranges::stable_sort(items, {}, &DigestItem::kind);
  }
};

}  // namespace flaky
