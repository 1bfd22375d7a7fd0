#pragma once

#include <chrono>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "execute/session.hpp"
#include "experiment/inquiry.hpp"
#include "experiment/lab.hpp"
#include "experiment/search.hpp"
#include "judge/records.hpp"
#include "model/findings.hpp"
#include "source/git.hpp"
#include "source/source_tree.hpp"
#include "source/test_places.hpp"
#include "support/filesystem.hpp"
#include "support/process.hpp"

namespace flaky::experiment {

/// The time for experiments where the user sets none.
inline constexpr Seconds kSearchBudget = std::chrono::minutes{10};
inline constexpr Seconds kVerifyBudget = std::chrono::minutes{30};
inline constexpr Seconds kWeeklyBudget = std::chrono::minutes{30};
/// A search for one test's failure gets at least this many times the first round's duration.
inline constexpr double kSearchRounds = 30;

/// Runs the user's command for the first time. Throws an `Error` unless it ran tests.
Round first_round(execute::Session& session, source::SourceTree& tree);

struct SearchWishes {
  /// The errors that count, where the history has none.
  std::vector<std::string> known_errors;
  bool names_state = true;
  /// Stop measuring once the test is seen to fail by itself.
  bool is_hurried = false;
  /// As in `Clues`.
  bool prefers_other_polluters = true;
  /// A stored reproduction may be used, if it was made on this same code.
  bool may_be_known = false;
};

/// A `Lab` that runs real tests in a checkout. The session and the tree must outlive it.
class CheckoutLab {
 public:
  /// `program` is our own name in the commands that are printed for people to run.
  CheckoutLab(execute::Session& session, Round first, Seconds budget, source::SourceTree& tree,
              const std::string& tests_root, const std::string& program = "flaky-detector");

  /// Finds a test, even a skipped one, by its id, by its runner's selector, or by a unique part of
  /// either. Throws an `Error` unless exactly one matches.
  [[nodiscard]] const TestResult& pick_test(const std::string& wanted) const;
  /// The source code of one of the lab's tests; empty if it is not found.
  std::string source_of(const TestResult& test);
  /// `records` must be made from the history in `findings`.
  SearchResult reproduce(const TestResult& test, const Findings& findings,
                         const judge::Records& records, const SearchWishes& wishes);
  /// Finds what state the polluters leave behind, and where in their code.
  void name_the_state(Reproduction& reproduction);
  /// Fills in the files and lines of the polluters, and of the tests that the test needs.
  void place(Reproduction& reproduction);
  /// The fix that usually works, in the test's language; may be empty.
  std::string advice_for(const Reproduction& reproduction);
  /// The test as a history would record it.
  [[nodiscard]] Test test_of(const std::string& id) const;

  /// From the tree's root; empty where the test was not found.
  std::string file_of(const std::string& id) { return places_.find(test_of(id)).file; }

  [[nodiscard]] workspace::Revision revision(const std::string& commit) const;
  /// The user's files, committed or not, with these edits.
  [[nodiscard]] workspace::Revision working_tree(const std::vector<source::FileEdit>& edits) const;
  [[nodiscard]] const source::Git& git() const { return git_; }
  [[nodiscard]] source::SourceTree& tree() const { return tree_; }
  [[nodiscard]] const std::string& tests_root() const { return tests_root_; }

  Lab lab;
  /// Goes before the commands that `reproduce` gives.
  std::string command_prefix;

 private:
  void add_clues_from_code(const TestResult& test, Clues& clues);

  fs::path root_;
  source::Git git_;
  std::string tests_root_;
  source::SourceTree& tree_;
  source::TestPlaces places_;
  std::map<std::string_view, const Test*> first_tests_;
};

}  // namespace flaky::experiment
