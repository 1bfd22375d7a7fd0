#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "source/project.hpp"
#include "source/syntax.hpp"

namespace flaky::source {

struct Match {
  Whereabouts whereabouts = Whereabouts::not_found;
  std::string reason;
  FilePointer file;
  /// Points into `file`.
  const Entry* entry = nullptr;
  /// Set if the report identifies the runner better than the source does.
  Runner runner = Runner::unknown;

  [[nodiscard]] Lookup as_lookup() const;
};

/// What one language needs for its tests to be found.
struct Finder {
  bool (*is_test_file)(std::string_view path);
  /// Fills in a freshly parsed file.
  void (*list)(Project& project, SourceFile& file);
  Match (*find)(Project& project, const Test& test);
};

extern const Finder kPythonFinder;
extern const Finder kScriptFinder;
extern const Finder kJavaFinder;
extern const Finder kGoFinder;
extern const Finder kRubyFinder;
extern const Finder kRustFinder;

const Finder& finder_for(Language language);
/// Asks the finder for the test's language or, if that finds nothing, each of the others.
Match find_test(Project& project, const Test& test);

// Results that all finders share.
Match no_source();
Match unreadable(const std::string& path);
Match defined_at(FilePointer file, const Entry& entry);
Match inherited_from(FilePointer file, const Entry* entry);
/// The result for a file without the definition: `gone` if `surely` and the file parsed cleanly,
/// otherwise `not_found`.
Match absent_from(const SourceFile& file, bool surely);
Match file_is_gone(std::string_view path);
/// The best of several matches. Ties are broken by the report's path and the tests root, or else
/// the result is `ambiguous`.
Match best_of(Project& project, const Test& test, std::vector<Match> matches);

// Tests that are named by titles in nested groups, as in JavaScript and RSpec.

/// In a title pattern, stands for text computed at run time. Never occurs in a test's id.
inline constexpr char kWildcard = '\x01';

/// The text of a string literal's contents, with `kWildcard` for each interpolation.
std::string literal_title(Node literal);
/// With a wildcard for each placeholder that a table of parameters fills in, such as `%s`.
std::string with_parameters_wild(std::string title);
/// The pattern for display, with `*` for each wildcard.
std::string shown(std::string_view pattern);
/// Normalises a title for comparison, since reporters differ in spacing and separators.
std::string title_key(std::string_view title);
/// The name without a trailing " [qualifier]", which distinguishes same-named tests in a report.
std::string_view unqualified(std::string_view name);
/// Whether `title` matches `pattern`. Both must have been through `title_key`.
bool fits(std::string_view pattern, std::string_view title);
/// Normalises the file's patterns and openings with `title_key`, and fills `by_key`.
void index_titles(SourceFile& file);

/// Finds the definition in `paths` with one of these full titles. Tries literal titles, then
/// patterns, then both again without the title's qualifier.
std::optional<Match> find_titled(Project& project, const Test& test, const Paths& paths,
                                 const std::vector<std::string>& titles);
/// Whether no helper call in the file could have made a test with one of these full titles.
bool cannot_generate(const SourceFile& file, const std::vector<std::string>& titles);

namespace python {

/// The decorators of a function or class, outermost first.
std::vector<Node> decorators_of(Node definition);
/// "pytest.mark.flaky" of `@pytest.mark.flaky(reruns=2)`.
std::string_view decorator_name(Node decorator);

}  // namespace python

namespace java {

/// The annotations of a method or class.
std::vector<Node> annotations_of(Node declaration);
/// The annotation whose name, without its package, is `name`.
Node annotation_named(Node declaration, std::string_view name);
/// "a.b.C" or "a.b.*" of an import declaration.
std::string imported_by(Node declaration);
/// Whether the file imports the class, by name or with its whole package.
bool imports(const SourceFile& file, std::string_view qualified_name);

}  // namespace java

}  // namespace flaky::source
