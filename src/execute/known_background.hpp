#pragma once

#include <optional>
#include <unordered_map>

#include "execute/proof.hpp"
#include "judge/records.hpp"
#include "source/test_places.hpp"

namespace flaky::execute {

/// The change under test.
struct Change {
  RunInfo run;
  /// Where it is to be merged; empty for the default branch.
  std::string base_branch;
  /// Nothing where they are not known.
  std::optional<source::ChangedFiles> files;
  /// As in `judge::Subject`.
  std::vector<std::string> ancestors;
};

/// The background that a history and a checkout give. Keeps the references.
class KnownBackground : public Background {
 public:
  KnownBackground(const History& past, const judge::Policy& policy, const Change& change,
                  source::TestPlaces& places)
      : past_{past}, policy_{policy}, change_{change}, places_{places} {}

  std::vector<std::string> find_changed_tests(const Round& round) override;
  std::vector<BlamedFailure> blame(const Round& round) override;
  [[nodiscard]] bool is_near_the_change(const TestResult& test) const override;

  /// Whether the round lacks usual tests that nothing accounts for.
  bool lacks_usual_tests(const Round& round);

 private:
  const judge::Records& records();
  [[nodiscard]] const source::ChangedFiles& files() const {
    return change_.files ? *change_.files : no_files_;
  }
  /// The history's numbers for the round's troubled tests that the change only renames or moves.
  std::unordered_map<std::string_view, TestIndex> moved_tests(const Round& round);
  /// The round as the change's run.
  [[nodiscard]] Run run_of(const Round& round) const;

  const History& past_;
  const judge::Policy& policy_;
  const Change& change_;
  source::TestPlaces& places_;
  /// A run with no failure needs none.
  History executions_;
  std::optional<judge::Records> records_;
  const source::ChangedFiles no_files_;
};

}  // namespace flaky::execute
