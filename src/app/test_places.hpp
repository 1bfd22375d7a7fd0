#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "app/changed_lines.hpp"
#include "model/test.hpp"
#include "source/locate.hpp"

namespace flaky::app {

/// Relative to the repository's root. `file` is empty where the test was not found.
struct Place {
  std::string file;
  std::uint32_t line = 0;
};

/// Where tests are written, with or without a checkout to look in.
class TestPlaces {
 public:
  /// `tree` may be null.
  TestPlaces(source::SourceTree* tree, const std::string& tests_root);

  Place find(const Test& test);
  /// Where the test's lines cannot be found, any change to a file that seems to be its own counts.
  bool is_edited(const Test& test, const ChangedFiles& changes);
  /// Null without a checkout.
  source::Locator* locator() { return locator_ ? &*locator_ : nullptr; }

 private:
  std::optional<source::Definition> definition_of(const Test& test);

  std::optional<source::Locator> locator_;
};

}  // namespace flaky::app
