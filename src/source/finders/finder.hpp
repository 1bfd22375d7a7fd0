#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "source/project.hpp"

namespace flaky::source {

struct Match {
  Whereabouts whereabouts = Whereabouts::not_found;
  std::string reason;
  FilePointer file;
  /// Points into `file`.
  const Entry* entry = nullptr;
  /// Set where the report tells more than the source.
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
/// Asks the finder of the test's language or, where that is unknown, each in turn.
Match find_test(Project& project, const Test& test);

// The answers that finders share.
Match no_source();
Match unreadable(const std::string& path);
Match defined_at(FilePointer file, const Entry& entry);
Match inherited_from(FilePointer file, const Entry* entry);
/// For a file that lacks the definition. It is gone only if `surely` and the file parsed cleanly.
Match absent_from(const SourceFile& file, bool surely);
Match file_is_gone(std::string_view path);
/// The best of the answers that several files or definitions gave. Equally good ones are told
/// apart by the report's path and the tests root, or else are ambiguous.
Match best_of(Project& project, const Test& test, std::vector<Match> matches);

}  // namespace flaky::source
