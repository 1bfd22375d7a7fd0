#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "source/changed_lines.hpp"
#include "source/source_tree.hpp"

namespace flaky::source {

/// The files that a change touches, as they were before it or are after it, with the manifests that
/// give their tests' ids. Other sources are left out, so that no search reads them. Keeps the
/// references.
class ChangedTree : public SourceTree {
 public:
  enum class Side : std::uint8_t { before, after };

  /// `after` is the whole tree with the change made. A file whose changed lines are not known is
  /// missing from the side before.
  ChangedTree(SourceTree& after, const ChangedFiles& changes, Side side);

  const std::vector<std::string>& paths() override { return paths_; }
  std::optional<std::string> read(const std::string& path) override;
  [[nodiscard]] bool reads_are_free() const override { return true; }
  [[nodiscard]] std::string folder() const override { return after_.folder(); }

 private:
  SourceTree& after_;
  std::vector<std::string> paths_;
  /// By their paths before.
  std::map<std::string, const ChangedFiles::value_type*> undone_;
};

}  // namespace flaky::source
