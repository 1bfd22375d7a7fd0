#pragma once

#include "model/test.hpp"

namespace flaky {

/// What a change does to the code, as far as a verdict depends on it. By itself it knows nothing.
class CodeChange {
 public:
  CodeChange() = default;
  CodeChange(const CodeChange&) = delete;
  CodeChange& operator=(const CodeChange&) = delete;
  virtual ~CodeChange() = default;

  /// There is a diff.
  [[nodiscard]] virtual bool is_known() const { return false; }
  /// The test's own lines.
  virtual bool edits(const Test& /*test*/) { return false; }
  virtual bool edits_file_of(const Test& /*test*/) { return false; }
  /// The diff takes the test away, or the checkout surely lacks it.
  virtual bool removes(const Test& /*test*/) { return false; }
  [[nodiscard]] virtual bool edits_workflow() const { return false; }
};

}  // namespace flaky
