#include "history/body.hpp"

namespace flaky::history {

std::vector<TestSet::Block> symmetric_difference(std::span<const TestSet::Block> left,
                                                 std::span<const TestSet::Block> right) {
  std::vector<TestSet::Block> difference;
  if (left.data() == right.data()) return difference;
  auto next = right.begin();
  for (TestSet::Block block : left) {
    while (next != right.end() && next->index < block.index) difference.push_back(*next++);
    if (next != right.end() && next->index == block.index) block.bits ^= (next++)->bits;
    if (block.bits != 0) difference.push_back(block);
  }
  difference.insert(difference.end(), next, right.end());
  return difference;
}

}  // namespace flaky::history
