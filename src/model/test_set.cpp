#include "model/test_set.hpp"

#include <algorithm>

namespace flaky {

TestSet::TestSet(std::vector<Block> blocks) {
  for (const Block& block : blocks) size_ += static_cast<std::size_t>(std::popcount(block.bits));
  if (size_ != 0) blocks_ = std::make_shared<const std::vector<Block>>(std::move(blocks));
}

TestSet TestSet::of(std::span<const TestIndex> members) {
  std::vector<Block> blocks;
  for (const TestIndex test : members) {
    if (blocks.empty() || blocks.back().index != test / 64) blocks.push_back({test / 64, 0});
    blocks.back().bits |= std::uint64_t{1} << (test % 64);
  }
  std::ranges::sort(blocks, {}, &Block::index);
  std::vector<Block> joined;
  for (const Block& block : blocks) {
    if (joined.empty() || joined.back().index != block.index) joined.push_back(block);
    joined.back().bits |= block.bits;
  }
  return TestSet{std::move(joined)};
}

std::span<const TestSet::Block> TestSet::blocks() const {
  return blocks_ ? std::span{*blocks_} : std::span<const Block>{};
}

bool TestSet::contains(TestIndex test) const {
  const auto all = blocks();
  const std::uint32_t index = test / 64;
  const bool dense = index < all.size() && all[index].index == index;
  const auto block =
      dense ? all.begin() + index : std::ranges::lower_bound(all, index, {}, &Block::index);
  return block != all.end() && block->index == index && ((block->bits >> (test % 64)) & 1U) != 0;
}

TestSet TestSet::united(const TestSet& other) const {
  if (empty()) return other;
  if (other.empty() || *this == other) return *this;
  std::vector<Block> joined;
  const auto theirs = other.blocks();
  auto next = theirs.begin();
  for (Block block : blocks()) {
    while (next != theirs.end() && next->index < block.index) joined.push_back(*next++);
    if (next != theirs.end() && next->index == block.index) block.bits |= (next++)->bits;
    joined.push_back(block);
  }
  joined.insert(joined.end(), next, theirs.end());
  return TestSet{std::move(joined)};
}

TestSet TestSet::without(const TestSet& other) const {
  if (other.empty()) return *this;
  std::vector<Block> kept;
  const auto theirs = other.blocks();
  auto next = theirs.begin();
  for (Block block : blocks()) {
    while (next != theirs.end() && next->index < block.index) ++next;
    if (next != theirs.end() && next->index == block.index) block.bits &= ~next->bits;
    if (block.bits != 0) kept.push_back(block);
  }
  return TestSet{std::move(kept)};
}

std::vector<TestIndex> TestSet::members() const {
  std::vector<TestIndex> all;
  all.reserve(size_);
  for_each([&](TestIndex test) { all.push_back(test); });
  return all;
}

bool TestSet::operator==(const TestSet& other) const {
  return blocks_ == other.blocks_ ||
         (size_ == other.size_ && std::ranges::equal(blocks(), other.blocks()));
}

}  // namespace flaky
