#pragma once

#include <cstdint>
#include <string>

#include "model/test_set.hpp"
#include "model/time.hpp"

namespace flaky {

/// What showed that two ids are one test's.
enum class RenameGround : std::uint8_t { source, reports };

/// A test that was renamed or moved, as positions in a history's tests.
struct RenamedTest {
  TestIndex from = kNoTest;
  TestIndex to = kNoTest;
  RenameGround ground = RenameGround::source;
  /// Where it was and is defined; empty where that is not known.
  std::string from_file;
  std::string to_file;
};

/// A change of id on the default branch, which the history has followed.
struct Rename {
  std::string from;
  /// The id that it got then, and the one that it has after any later renames.
  std::string to;
  std::string now;
  RenameGround ground = RenameGround::source;
  /// The first run with the new id.
  std::string run;
  std::string commit;
  Timestamp at{};
};

}  // namespace flaky
