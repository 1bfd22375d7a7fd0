#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/history.hpp"
#include "model/test.hpp"
#include "source/source_tree.hpp"
#include "source/syntax.hpp"
#include "support/filesystem.hpp"

namespace flaky::source {

class Project;

/// Where a test is written. All parametrised cases of a test share one definition.
struct Definition {
  std::string path;
  Language language = Language::python;
  /// `unknown` where no supported runner seems to run it.
  Runner runner = Runner::unknown;
  /// The id that the runner would report from the repository's root, without parameters. A part of
  /// a title that is computed at run time shows as `*`.
  std::string classname;
  std::string name;
  /// The classes, modules or groups around it, outermost first, and then its own name or title.
  std::vector<std::string> titles;
  bool generated_title = false;
  /// The line that holds its name, from 1.
  std::uint32_t line = 0;
  /// The whole definition, with its decorators, annotations or attributes.
  std::uint32_t first_line = 0;
  std::uint32_t last_line = 0;
  Span span;
  /// The function or call itself; `SyntaxTree::root().covering(node)` gives its node.
  Span node;

  /// The test as a report would give it.
  [[nodiscard]] Test as_test() const;
};

enum class Whereabouts : std::uint8_t {
  found,
  /// Defined in a base class or shared group, which other tests may use too.
  inherited,
  /// Its title is computed at run time.
  generated,
  ambiguous,
  /// The test may still exist: in another language, in another repository, or generated at run
  /// time.
  not_found,
  /// Certainly renamed or deleted: the file or definition is absent, and nothing could generate it.
  gone
};

struct Lookup {
  Whereabouts whereabouts = Whereabouts::not_found;
  /// Always set if `found`. Set for `inherited` or `generated` if the shared definition is known.
  std::optional<Definition> definition;
  /// Unless `found`, a phrase for users, such as "its title is computed at run time".
  std::string reason;
};

/// Finds tests in their source. It chooses files by path, and reads and parses each at most once.
/// Not thread-safe.
class Locator {
 public:
  /// If several files match a test equally well, those below `tests_root` are preferred.
  explicit Locator(SourceTree& tree, std::string_view tests_root = "tests");
  ~Locator();

  Lookup find(const Test& test);
  /// In source order. Empty for a file that is missing, too large or in another language.
  std::vector<Definition> tests_in(const std::string& path);
  /// The paths that look like test files, by name alone.
  std::vector<std::string> test_files();
  /// Null if the file cannot be parsed. Valid as long as the locator.
  const SyntaxTree* syntax(const std::string& path);

 private:
  std::unique_ptr<Project> project_;
};

/// Files and folders that a user named, and the repository that holds them. All are canonical.
struct Selection {
  fs::path root;
  std::vector<fs::path> paths;
};

/// Resolves each of `names` (at least one) from the current folder, and then from `usual_root`. If
/// any is outside `usual_root`, the root becomes their repository or common folder; with
/// `root_is_fixed`, that is a `UsageError` instead.
Selection select_sources(const std::vector<std::string>& names, const std::string& usual_root,
                         bool root_is_fixed);

/// The tests in the selection, each once. A path with no tests adds a warning. `locator` must read
/// `selection.root`.
std::vector<Definition> selected_tests(const Selection& selection, Locator& locator,
                                       std::vector<Warning>& warnings);

/// Adds the code of the failing line to the errors of runs that were made from `tree`. Most reports
/// give only its number, which changes with any edit above it.
void add_statements(History& runs, SourceTree& tree);

}  // namespace flaky::source
