#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/history.hpp"
#include "model/test.hpp"
#include "source/changed_lines.hpp"
#include "source/locate.hpp"
#include "source/source_tree.hpp"

namespace flaky::source {

/// A test's definition before and after a change.
struct Successor {
  Definition before;
  Definition after;
  /// Only its name, place, layout or comments differ.
  bool has_same_code = false;
};

/// The tests that a change renames or moves. Leaves out tests that keep their file and titles, and
/// those whose successor is in doubt. docs/reports.md has the rules.
std::vector<Successor> find_successors(Locator& before, Locator& after,
                                       const ChangedFiles& changes);

/// The files that a change touches, before or after it, plus the manifests that determine test ids.
/// Other sources are left out, so that no search reads them. The arguments must outlive it.
class ChangedTree : public SourceTree {
 public:
  enum class Side : std::uint8_t { before, after };

  /// `after` is the whole tree with the change applied. `Side::before` omits any file whose changed
  /// lines are unknown.
  ChangedTree(SourceTree& after, const ChangedFiles& changes, Side side);

  const std::vector<std::string>& paths() override { return paths_; }
  std::optional<std::string> read(const std::string& path) override;
  [[nodiscard]] bool reads_are_free() const override { return true; }
  [[nodiscard]] std::string folder() const override { return after_.folder(); }

 private:
  SourceTree& after_;
  std::vector<std::string> paths_;
  /// The changes to undo, keyed by each file's old path.
  std::map<std::string, const ChangedFiles::value_type*> undone_;
};

/// What a change did to the tests missing from a run. Tests that it does not touch are not listed.
struct TestFates {
  std::vector<RenamedTest> renamed;
  /// Still defined, though perhaps under a name that this run does not have.
  std::vector<TestIndex> kept;
  std::vector<TestIndex> deleted;
};

/// Pairs vanished and new tests through their definitions, matching parametrised cases by their
/// parameters. `after` is the tree with the change applied.
TestFates find_renamed_tests(const std::vector<Test>& tests, std::span<const TestIndex> vanished,
                             std::span<const TestIndex> appeared, SourceTree& after,
                             const ChangedFiles& changes, const std::string& tests_root);

}  // namespace flaky::source
