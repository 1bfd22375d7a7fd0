#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "model/history.hpp"
#include "model/rename.hpp"

/// How a run notes the tests that its commit has renamed or deleted. docs/formats.md has the cells.
namespace flaky::history {

inline constexpr const char* kRenamesColumn = "renames";

/// A test as a note names it, which does not depend on what namesakes it has.
struct NotedTest {
  std::string id;
  std::string package;
  /// Where it is defined; may be empty.
  std::string file;
};

struct RenameNote {
  NotedTest from;
  /// With no id, the test was deleted.
  NotedTest to;
  RenameGround ground = RenameGround::source;
};

Cell renamed_cell(const History& history, const RenamedTest& renamed);
Cell deleted_cell(const Test& test);
/// The commits could not be compared, so a later run is to look again.
Cell unchecked_cell();
bool is_unchecked(const Run& run);
/// The source was asked about all that the commit's runs held, when that was so many tests.
Cell checked_cell(std::size_t tests);
bool is_checked(const Run& run, std::size_t tests);

/// Nothing for a cell of another kind.
std::optional<RenameNote> note_in(const Cell& cell);

/// Whether the run tested what the default branch held. Only such a run's notes are believed.
bool is_on_default_branch(const RunInfo& run, std::string_view default_branch);

/// Equal for the runs that tested one commit or, without commits, for the variants of one run.
std::string code_of(const RunInfo& run);

/// Finds a history's tests by id and package. Their ids must not change while it is in use.
class TestDirectory {
 public:
  explicit TestDirectory(const History& history);
  /// Failing that very package, the test with the plain id, if either side names no package.
  [[nodiscard]] TestIndex find(std::string_view plain_id, std::string_view package) const;
  [[nodiscard]] TestIndex find(const NotedTest& test) const { return find(test.id, test.package); }

 private:
  const History& history_;
  std::unordered_multimap<std::string_view, TestIndex> by_id_;
};

}  // namespace flaky::history
