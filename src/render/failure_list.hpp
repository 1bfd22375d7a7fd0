#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/findings.hpp"

namespace flaky::render {

/// One test's matching failures across variants, or all the failures of one mass error.
struct ListedFailure {
  const JudgedFailure* failure = nullptr;
  std::set<std::string_view> variants;
  std::size_t tests = 1;

  /// " and 39 more (linux, macos)"; empty for one test in the unnamed variant.
  [[nodiscard]] std::string suffix() const;
};

/// The failures that need action come first.
std::vector<ListedFailure> list_failures(const Triage& triage);

}  // namespace flaky::render
