#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/code_change.hpp"
#include "source/test_places.hpp"

namespace flaky::source {

/// A change as its diff and its checkout show it. Keeps the references.
class DiffChange : public CodeChange {
 public:
  /// `reported` are the tests of the change's run.
  DiffChange(const ChangedFiles& files, TestPlaces& places, const std::vector<Test>& reported)
      : files_{files}, places_{places}, reported_{reported} {}

  [[nodiscard]] bool is_known() const override { return !files_.empty(); }
  bool edits(const Test& test) override { return places_.is_edited(test, files_); }
  bool edits_file_of(const Test& test) override;
  bool removes(const Test& test) override;
  [[nodiscard]] bool may_edit_file_named(std::string_view name) const override;
  [[nodiscard]] bool edits_workflow() const override;

  /// The files of tests that it adds beside this run's, and that the run has nothing from.
  [[nodiscard]] std::vector<std::string> unreported_files() const;

  /// The identifiers and quoted titles in some code.
  struct Mentions {
    std::set<std::string, std::less<>> words;
    std::set<std::string, std::less<>> titles;
  };

 private:
  bool is_removed_by_diff(const Test& test);
  /// A checkout of part of the source, or of none, lacks tests that nobody removed.
  bool has_whole_checkout();

  const ChangedFiles& files_;
  TestPlaces& places_;
  const std::vector<Test>& reported_;
  /// Of each file's removed lines.
  std::optional<std::map<std::string_view, Mentions>> removed_;
  std::optional<bool> whole_checkout_;
};

}  // namespace flaky::source
