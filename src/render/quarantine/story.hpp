#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "quarantine/plan.hpp"

/// The Markdown that the pull request and the tracking issues share.
namespace flaky::render {

struct Storyteller {
  const quarantine::Evidence& evidence;
  /// The address below which the base branch's files are; may be empty.
  std::string files_url;
  /// Tracking issues, by test id.
  std::map<std::string, std::int64_t> issues;

  /// The file and line, linked.
  [[nodiscard]] std::string place(const quarantine::Item& item) const;
  /// The newest few, linked.
  [[nodiscard]] std::string runs(const std::vector<RunIndex>& indices, std::size_t most) const;
  /// All that is known of one test, under a heading.
  [[nodiscard]] std::string section(const quarantine::Item& item) const;
  /// Tests that share an error: what they have in common, and a row for each.
  [[nodiscard]] std::string group(const std::vector<const quarantine::Item*>& items,
                                  std::size_t max_bytes) const;
  /// A row for each test, as many as fit.
  [[nodiscard]] std::string table(const std::vector<const quarantine::Item*>& items,
                                  std::size_t max_bytes) const;
  /// The alerts that cannot wait, as a callout; empty where there are none.
  [[nodiscard]] std::string alarm(const std::vector<quarantine::Alert>& alerts) const;
};

/// `head` and as many of `count` rows as fit, and then how many did not. Empty without rows.
std::string rows_that_fit(const std::string& head, std::size_t count,
                          const std::function<std::string(std::size_t)>& row,
                          std::size_t max_bytes);

/// "Owners: @a @b". The only live mentions that we write.
std::string owners_line(const std::set<std::string>& handles);

}  // namespace flaky::render
