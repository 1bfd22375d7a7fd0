#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace flaky::judge {

/// A run's position once runs are sorted by lane, then time.
using Slot = std::uint32_t;
inline constexpr Slot kNoSlot = std::numeric_limits<Slot>::max();

/// Slots from `begin` up to, but not including, `end`.
struct SlotRange {
  Slot begin = 0;
  Slot end = 0;
};

/// A bit for each slot, so that a test costs its failures rather than its runs.
class SlotSet {
 public:
  SlotSet() = default;
  explicit SlotSet(std::span<const std::uint64_t> words) : words_(words.begin(), words.end()) {}

  [[nodiscard]] bool contains(Slot slot) const {
    return ((words_[slot / 64] >> (slot % 64)) & 1U) != 0;
  }
  void erase(Slot slot) { words_[slot / 64] &= ~(std::uint64_t{1} << (slot % 64)); }

  /// The first member in the range, or `kNoSlot`.
  [[nodiscard]] Slot first(SlotRange range) const {
    for (Slot word = range.begin / 64; word * 64 < range.end; ++word) {
      if (const auto bits = within(word, range))
        return word * 64 + static_cast<Slot>(std::countr_zero(bits));
    }
    return kNoSlot;
  }

  /// The last member in the range, or `kNoSlot`.
  [[nodiscard]] Slot last(SlotRange range) const {
    for (Slot word = (range.end + 63) / 64; word-- > range.begin / 64;) {
      if (const auto bits = within(word, range))
        return word * 64 + 63 - static_cast<Slot>(std::countl_zero(bits));
    }
    return kNoSlot;
  }

  [[nodiscard]] std::uint32_t count(SlotRange range) const {
    std::uint32_t total = 0;
    for (Slot word = range.begin / 64; word * 64 < range.end; ++word) {
      total += static_cast<std::uint32_t>(std::popcount(within(word, range)));
    }
    return total;
  }

 private:
  [[nodiscard]] std::uint64_t within(Slot word, SlotRange range) const {
    std::uint64_t bits = words_[word];
    if (word == range.begin / 64) bits &= ~std::uint64_t{0} << (range.begin % 64);
    if (word == range.end / 64) bits &= ~(~std::uint64_t{0} << (range.end % 64));
    return bits;
  }

  std::vector<std::uint64_t> words_;
};

}  // namespace flaky::judge
