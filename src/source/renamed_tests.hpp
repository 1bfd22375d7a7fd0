#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/rename.hpp"
#include "model/test.hpp"
#include "source/changed_lines.hpp"
#include "source/source_tree.hpp"

namespace flaky::source {

/// What a change did to the tests that a run lacks. It says nothing of one that it does not touch.
struct TestFates {
  std::vector<RenamedTest> renamed;
  /// Still defined, though perhaps under a name that this run does not have.
  std::vector<TestIndex> kept;
  std::vector<TestIndex> deleted;
};

/// Pairs reported tests through their definitions, and each row of parameters with the same row.
/// `after` is the tree with the change made.
TestFates find_renamed_tests(const std::vector<Test>& tests, std::span<const TestIndex> vanished,
                             std::span<const TestIndex> appeared, SourceTree& after,
                             const ChangedFiles& changes, const std::string& tests_root);

}  // namespace flaky::source
