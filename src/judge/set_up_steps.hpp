#pragma once

#include <cstdint>
#include <string>

#include "model/history.hpp"

/// A hook, a fixture or a file's import is in a report only when it fails.
namespace flaky::judge {

/// The tests that a step sets up, as far as its name tells.
class SetUpScope {
 public:
  explicit SetUpScope(const Test& step);
  [[nodiscard]] bool covers(const Test& test) const;

  /// Whether runners give such a name to a step. The tests of its class are the scope of any other.
  bool is_named_as_step = true;

 private:
  enum class Kind : std::uint8_t { container, title, file, group, function };
  Kind kind_ = Kind::container;
  std::string name_;
  std::string file_;
};

/// Marks the steps, and adds a pass for each to every run that ran a test that it sets up.
void add_passes_of_set_up_steps(History& history);

}  // namespace flaky::judge
