#pragma once

#include <string>

#include "source/path_index.hpp"
#include "source/syntax.hpp"

namespace flaky::diagnose {

/// The repository's files whose definitions the file at `path` can use: what it imports, and its
/// own package where the language sees that unasked. Found by path alone, and few.
source::Paths files_seen_from(const std::string& path, const source::SyntaxTree& tree,
                              const source::PathIndex& index);

/// The files whose fixtures and hooks apply to the tests at `path`, such as conftest.py.
source::Paths set_up_files(const std::string& path, source::Language language,
                           const source::PathIndex& index);

}  // namespace flaky::diagnose
