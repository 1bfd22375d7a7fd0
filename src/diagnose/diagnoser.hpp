#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "diagnose/code/snippet.hpp"
#include "diagnose/weigh.hpp"

namespace flaky::diagnose {

/// Gathers what a history and a repository know of each flaky test, and weighs it offline.
class Diagnoser {
 public:
  /// Keeps the references. `codebase` may be null.
  Diagnoser(const History& history, const Judgement& judgement, Codebase* codebase,
            const Rulebook& rules);

  /// Valid while this lives.
  Case case_of(const Verdict& verdict);
  /// Each test that flakes or flaked, by its index.
  std::map<TestIndex, Diagnosis> diagnose_all(const std::function<bool(const Verdict&)>& wanted);

 private:
  Case case_of(const Verdict& verdict, std::vector<HistorySign> signs);
  [[nodiscard]] std::vector<Failure> failures_of(const Verdict& verdict) const;

  const History& history_;
  const Judgement& judgement_;
  Codebase* codebase_;
  const Rulebook& rules_;
  HistorySigns signs_;
  std::vector<std::unique_ptr<Snippet>> quoted_;
};

/// Whether asking why it flakes makes sense.
bool is_diagnosable(const Verdict& verdict);

}  // namespace flaky::diagnose
