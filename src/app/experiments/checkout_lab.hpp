#pragma once

#include <string>

#include "execute/session.hpp"
#include "experiment/inquiry.hpp"
#include "judge/records.hpp"
#include "model/findings.hpp"
#include "source/test_places.hpp"

namespace flaky::app {

/// A lab that runs real tests, in a checkout. Keeps the references.
class CheckoutLab {
 public:
  /// `program` is how a command for others is to start us.
  CheckoutLab(execute::Session& session, execute::Round first, Seconds budget,
              source::SourceTree& tree, const std::string& tests_root,
              const std::string& program = "flaky-detector");

  /// For a test of the lab.
  std::string source_of(const execute::TestResult& test);
  /// `records` are of the history in `findings`. `known_errors` serve where that has none.
  SearchResult reproduce(const execute::TestResult& test, const Findings& findings,
                         const judge::Records& records,
                         const std::vector<std::string>& known_errors);
  /// Gives its polluters and the tests that it needs their files and lines.
  void place(Reproduction& reproduction);
  /// The fix that usually works, in the test's language; may be empty.
  std::string advice_for(const Reproduction& reproduction);
  /// As a history knows it.
  [[nodiscard]] Test test_of(const std::string& id) const;

  experiment::Lab lab;
  /// Goes before the commands that `reproduce` gives.
  std::string command_prefix;

 private:
  void add_clues_from_code(const execute::TestResult& test, experiment::Clues& clues);

  source::SourceTree& tree_;
  source::TestPlaces places_;
  std::map<std::string_view, const Test*> first_tests_;
};

}  // namespace flaky::app
