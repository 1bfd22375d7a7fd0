#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "app/assess.hpp"
#include "app/command.hpp"
#include "app/experiments/checkout_lab.hpp"
#include "reports/inputs.hpp"
#include "source/local_tree.hpp"

namespace flaky::app {

/// Those of `hunt`, `reproduce` and `verify` alike.
OptionList experiment_options(std::string_view budget_help);

/// What `hunt`, `reproduce` and `verify` share. Making one runs the user's command once.
class ShellExperiment {
 public:
  /// The default budget is at least `least_budget`, and `first_rounds` times the first round.
  ShellExperiment(const Options& options, const Context& context, Seconds least_budget,
                  double first_rounds);

  /// By its id, its runner's selector, or an end or part of those that only one test has. It may
  /// have been skipped. Throws an `Error` unless there is just one.
  [[nodiscard]] const execute::TestResult& pick_test(const std::string& wanted) const;
  /// Judges `more` together with `--history`.
  Findings assess_with(History more, Experiments own = {});
  /// Null for a test that is not quarantined.
  [[nodiscard]] const quarantine::Entry* entry_of(const std::string& id) const {
    return list_.find(id);
  }

  /// A run for `experiment::record`, with an id of its own.
  [[nodiscard]] RunInfo run_for(std::string_view name) const;
  void add_to_results(History run) const;
  /// `status`, unless the user interrupted.
  [[nodiscard]] ExitCode exit_with(ExitCode status) const;

  CheckoutLab& checkout() { return *checkout_; }
  experiment::Lab& lab() { return checkout_->lab; }
  [[nodiscard]] const std::filesystem::path& results() const { return results_; }
  [[nodiscard]] const History& past() const { return past_.history; }
  source::LocalTree tree;

 private:
  const Options& options_;
  const Context& context_;
  std::filesystem::path results_;
  reports::Reading past_;
  quarantine::List list_;
  RunInfo run_;
  std::string default_branch_;
  execute::Session session_;
  std::optional<CheckoutLab> checkout_;
};

}  // namespace flaky::app
