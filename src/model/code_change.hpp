#pragma once

#include "model/test.hpp"

namespace flaky {

/// What a change edits, as far as a verdict depends on it. This base class is an unknown change.
class CodeChange {
 public:
  CodeChange() = default;
  CodeChange(const CodeChange&) = delete;
  CodeChange& operator=(const CodeChange&) = delete;
  virtual ~CodeChange() = default;

  /// Whether a diff is available.
  [[nodiscard]] virtual bool is_known() const { return false; }
  /// Whether the change edits the test's own lines.
  virtual bool edits(const Test& /*test*/) { return false; }
  virtual bool edits_file_of(const Test& /*test*/) { return false; }
  /// Whether the diff deletes the test, or the checkout certainly lacks it.
  virtual bool removes(const Test& /*test*/) { return false; }
  [[nodiscard]] virtual bool edits_workflow() const { return false; }
};

}  // namespace flaky
