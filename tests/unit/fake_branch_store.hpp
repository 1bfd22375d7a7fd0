#pragma once

#include <functional>
#include <map>

#include "collect/branch_store.hpp"

namespace flaky::testing {

/// One branch in memory. A tree is the content of each of its files; an empty one has none.
class FakeBranchStore final : public collect::BranchStore {
 public:
  std::optional<std::string> head(std::string_view) override { return tip; }
  collect::Commit read_commit(std::string_view id) override { return commits.at(std::string{id}); }
  std::optional<std::string> read_file(std::string_view, std::string_view commit) override {
    const std::string tree = read_commit(commit).tree;
    return tree.empty() ? std::nullopt : std::optional{tree};
  }

  std::string write_tree(std::string_view, std::span<const std::string_view>,
                         std::string_view content) override {
    return std::string{content};
  }
  std::string write_commit(std::string_view message, std::string_view tree,
                           const std::vector<std::string>& parents) override {
    std::string id = "commit-" + std::to_string(commits.size());
    commits[id] = {id, std::string{tree}, parents, std::string{message}};
    return id;
  }

  bool create(std::string_view, std::string_view commit) override {
    before_update();
    if (tip) return false;
    tip = commit;
    return true;
  }
  bool advance(std::string_view, std::string_view commit) override {
    before_update();
    if (tip != read_commit(commit).parents.at(0)) return false;
    tip = commit;
    return true;
  }
  void reset(std::string_view, std::string_view commit) override {
    if (!allows_force) throw collect::ResetRefused{"The branch is protected."};
    tip = commit;
  }

  /// Commits as somebody else would.
  void push(std::string_view message, std::string_view tree) {
    tip = write_commit(message, tree, tip ? std::vector{*tip} : std::vector<std::string>{});
  }
  collect::Commit tip_commit() { return read_commit(tip.value_or("")); }

  std::optional<std::string> tip;
  std::map<std::string, collect::Commit> commits;
  bool allows_force = true;
  /// Where a rival gets in first.
  std::function<void()> before_update = [] {};
};

}  // namespace flaky::testing
