#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "execute/session.hpp"
#include "experiment/checkout_lab.hpp"
#include "experiment/lab.hpp"
#include "pipeline/local_history.hpp"
#include "quarantine/list.hpp"
#include "reports/inputs.hpp"
#include "settings/options.hpp"
#include "source/source_tree.hpp"
#include "support/process.hpp"

namespace flaky::app {

/// The options shared by all commands that run experiments.
OptionList experiment_options(std::string_view budget_help);

/// State shared by the experiment commands. The constructor runs the user's command once.
class ShellExperiment {
 public:
  /// The default budget is `first_rounds` times the first round's time, and at least
  /// `least_budget`.
  ShellExperiment(const Options& options, const Context& context, Seconds least_budget,
                  double first_rounds);

  /// Judges `more` together with `--history`.
  Findings assess_with(History more, Experiments own = {});
  /// Reproduces a failure of the test named on the command line, and stores the reproduction.
  SearchResult reproduce(const Findings& findings, experiment::SearchWishes wishes);
  /// The commit before the user's current work; empty outside a clone.
  [[nodiscard]] const std::string& commit_before() const { return commit_before_; }
  [[nodiscard]] const RunInfo& run() const { return run_; }
  /// No test can be run after this.
  void put_the_checkout_back();

  /// Null for a test that is not quarantined.
  [[nodiscard]] const quarantine::Entry* entry_of(const std::string& id) const {
    return list_.find(id);
  }

  /// A run for `experiment::record`, with an id of its own.
  [[nodiscard]] RunInfo run_for(std::string_view name) const;

  /// `status`, unless the user interrupted.
  [[nodiscard]] ExitCode exit_with(ExitCode status) const;

  experiment::CheckoutLab& checkout() { return *checkout_; }
  experiment::Lab& lab() { return checkout_->lab; }
  [[nodiscard]] const pipeline::ResultsFolder& results() const { return results_; }

  source::LocalTree tree;

 private:
  const Options& options_;
  pipeline::ResultsFolder results_;
  reports::Reading past_;
  std::optional<std::string> list_text_;
  quarantine::List list_;
  RunInfo run_;
  std::string default_branch_;
  std::string commit_before_;
  std::optional<execute::Session> session_;
  std::optional<experiment::CheckoutLab> checkout_;
};

}  // namespace flaky::app
