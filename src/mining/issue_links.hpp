#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "mining/issue_tracker.hpp"
#include "mining/mined.hpp"
#include "model/findings.hpp"
#include "source/source_tree.hpp"

namespace flaky::mining {

/// What the repository's tracker knows of its flaky tests.
class IssueLinks {
 public:
  /// Fills in `TestNotes::reports`, with no requests if every test is healthy. An error becomes a
  /// warning in `findings`. `tracker` and `findings` must outlive this object.
  IssueLinks(IssueTracker& tracker, std::uint64_t max_requests, source::SourceTree& tree,
             Findings& findings);
  IssueLinks(const IssueLinks&) = delete;
  IssueLinks& operator=(const IssueLinks&) = delete;

  /// The tracker could not be read, so any test may have an issue already.
  [[nodiscard]] bool failed() const { return failed_; }

  /// How a flake like this test's was fixed, as plain text; empty where none is known. It costs a
  /// request for each pull request.
  std::string earlier_fix(TestIndex test);

 private:
  void link(std::uint64_t max_requests, source::SourceTree& tree);

  IssueTracker& tracker_;
  Findings& findings_;
  std::vector<Report> reports_;
  std::vector<Mined> ranked_;
  std::map<std::int64_t, std::string> diffs_;
  bool failed_ = false;
};

}  // namespace flaky::mining
