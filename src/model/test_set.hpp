#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

namespace flaky {

/// A position in `History::tests`.
using TestIndex = std::uint32_t;
inline constexpr TestIndex kNoTest = std::numeric_limits<TestIndex>::max();

/// An immutable sparse bit set. Copies share their storage, since most runs hold the same tests.
class TestSet {
 public:
  /// Members `64 * index` to `64 * index + 63`.
  struct Block {
    std::uint32_t index = 0;
    std::uint64_t bits = 0;
    bool operator==(const Block&) const = default;
  };

  TestSet() = default;
  /// Expects ascending, non-empty blocks.
  explicit TestSet(std::vector<Block> blocks);
  /// Takes members in any order, with repeats.
  static TestSet of(std::span<const TestIndex> members);

  [[nodiscard]] bool contains(TestIndex test) const;
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  /// Copies of one set return the same address, which makes a cheap cache key.
  [[nodiscard]] std::span<const Block> blocks() const;

  [[nodiscard]] TestSet united(const TestSet& other) const;
  [[nodiscard]] TestSet without(const TestSet& other) const;
  [[nodiscard]] TestSet intersected(const TestSet& other) const { return without(without(other)); }
  bool operator==(const TestSet& other) const;

  /// Ascending.
  [[nodiscard]] std::vector<TestIndex> members() const;

  /// Calls `visit(TestIndex)` in ascending order.
  template <class Visit>
  void for_each(Visit&& visit) const {
    for (const Block& block : blocks()) {
      for (std::uint64_t bits = block.bits; bits != 0; bits &= bits - 1) {
        visit(block.index * 64 + static_cast<TestIndex>(std::countr_zero(bits)));
      }
    }
  }

 private:
  std::shared_ptr<const std::vector<Block>> blocks_;
  std::size_t size_ = 0;
};

}  // namespace flaky
