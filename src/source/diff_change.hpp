#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/code_change.hpp"
#include "source/test_places.hpp"

namespace flaky::source {

/// Answers questions about a change from its diff and checkout. The arguments must outlive it.
class DiffChange : public CodeChange {
 public:
  /// `reported` are the tests of the change's run.
  DiffChange(const ChangedFiles& files, TestPlaces& places, const std::vector<Test>& reported)
      : files_{files}, places_{places}, reported_{reported} {}

  [[nodiscard]] bool is_known() const override { return !files_.empty(); }
  bool edits(const Test& test) override { return places_.is_edited(test, files_); }
  bool edits_file_of(const Test& test) override;
  bool removes(const Test& test) override;
  [[nodiscard]] bool edits_workflow() const override;

  /// New test files, near this run's tests, from which the run reported no test.
  [[nodiscard]] std::vector<std::string> unreported_files() const;

  /// The identifiers and quoted titles in some code.
  struct Mentions {
    std::set<std::string, std::less<>> words;
    std::set<std::string, std::less<>> titles;
  };

 private:
  /// What the change removes from a file and does not add back to it.
  struct Removals {
    std::map<std::string_view, Mentions> by_file;
    Mentions in_any_test_file;
    /// The names of deleted files, without folders or extensions.
    std::set<std::string_view> deleted_names;
  };
  /// A test's group and file.
  using Group = std::pair<std::string, std::string>;

  const Removals& removals();
  const std::vector<std::string_view>& files_that_may_have_held(const Test& test);
  bool is_removed_by_diff(const Test& test);
  /// A partial or missing checkout lacks tests that nobody removed, so check this before `is_gone`.
  bool has_whole_checkout();

  const ChangedFiles& files_;
  TestPlaces& places_;
  const std::vector<Test>& reported_;
  std::optional<Removals> removals_;
  std::map<Group, std::vector<std::string_view>> holders_;
  std::map<Group, bool> edited_groups_;
  std::optional<bool> whole_checkout_;
};

}  // namespace flaky::source
