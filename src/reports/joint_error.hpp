#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/history.hpp"

namespace flaky::reports {

/// A run keeps one incident for each test. Where several of its reports fail one test, that
/// incident gets an error made of them all, so that a known error cannot hide a new one.
class JointError {
 public:
  /// `signatures` is the table that the incident refers to. A pass on a retry does not count.
  void add(const Incident& incident, const std::vector<std::string>& signatures);
  /// Nothing where the failures agree.
  [[nodiscard]] std::optional<std::string> signature() const;

 private:
  std::set<std::string> errors_;
};

/// Applies that rule to the parts of one run, by variant, ahead of `history::merge`. Only each
/// part's last run is looked at.
void join_errors(std::vector<History>& parts);

}  // namespace flaky::reports
