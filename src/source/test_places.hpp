#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "model/history.hpp"
#include "model/test.hpp"
#include "source/changed_lines.hpp"
#include "source/locate.hpp"

namespace flaky::source {

/// Relative to the repository's root. `file` is empty where the test was not found.
struct Place {
  std::string file;
  std::uint32_t line = 0;
};

/// Whether the test's file, class or package is named like the path.
bool seems_to_hold(std::string_view path, const Test& test);

/// Finds where tests are written, with or without a checkout. Any `ChangedFiles` passed in must
/// outlive this object.
class TestPlaces {
 public:
  /// `tree` may be null.
  TestPlaces(SourceTree* tree, const std::string& tests_root);

  Place find(const Test& test);
  /// Whether the change edits the test. If its lines cannot be found, any change to its likely file
  /// counts.
  bool is_edited(const Test& test, const ChangedFiles& changes);
  /// The ids of the edited tests, most changed first. A definition's cases beyond its first few
  /// come last.
  std::vector<std::string> edited_tests(const std::vector<Test>& tests,
                                        const ChangedFiles& changes);
  /// Whether the change certainly adds the test, and does not merely edit it.
  bool is_added(const Test& test, const ChangedFiles& changes);
  /// Whether the test is found in a file that the change does not touch.
  bool is_elsewhere(const Test& test, const ChangedFiles& changes);
  /// Whether the change renames or moves the test, and leaves its code unchanged.
  bool is_only_renamed(const Test& test, const ChangedFiles& changes);
  /// As `find_renamed_tests`; none without a checkout.
  std::vector<RenamedTest> find_renames(const std::vector<Test>& tests,
                                        std::span<const TestIndex> vanished,
                                        std::span<const TestIndex> appeared,
                                        const ChangedFiles& changes);
  std::optional<Definition> definition_of(const Test& test);
  /// Whether the checkout certainly lacks the test.
  bool is_gone(const Test& test);
  /// Null without a checkout.
  Locator* locator() { return locator_ ? &*locator_ : nullptr; }

 private:
  std::int64_t lines_edited(const Definition& definition, const ChangedFiles& changes);
  const std::vector<const EditedBlock*>& edits_in(const ChangedLines& changed);
  bool has_only_moved(const Definition& definition, const ChangedFiles& changes);

  SourceTree* tree_;
  std::string tests_root_;
  std::optional<Locator> locator_;
  /// For each change, the definitions that only moved, as their path and first byte.
  std::map<const ChangedFiles*, std::set<std::pair<std::string, std::size_t>>> moved_;
  std::map<const ChangedLines*, std::vector<const EditedBlock*>> edits_;
};

}  // namespace flaky::source
