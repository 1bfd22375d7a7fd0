#pragma once

#include <string>
#include <vector>

#include "source/runners/runner.hpp"

// Jest and Playwright set retries for a group, so a test gets a group of its own.
namespace flaky::source::script {

struct Wrapper {
  /// Such as `test.describe(() => {`.
  std::string opening;
  /// The statements before the test, without semicolons.
  std::vector<std::string> settings;
};

/// The statement that consists of just `call`, or a missing node.
Node statement_of(Node call);
/// The statements in the callback of a group.
std::vector<Node> statements_in(Node group);
/// The quote that the test's title is written with.
char quote_of(const Entry& entry);

/// Wraps and indents the test. Refuses one that does not stand on lines of its own.
Proposal wrap(const Site& site, const Wrapper& wrapper);
/// The splices that remove the wrapper. Empty unless the test is alone in the one that `marker`
/// records.
std::vector<Splice> unwrap(const SourceFile& file, const Entry& entry, const Marker& marker);

}  // namespace flaky::source::script
