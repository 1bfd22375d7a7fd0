#pragma once

#include <filesystem>
#include <string>

#include "app/assess.hpp"
#include "app/command.hpp"
#include "execute/known_background.hpp"
#include "execute/session.hpp"
#include "reports/inputs.hpp"

/// What the commands that run tests, and the Action's `command`, share.
namespace flaky::app {

/// `--runner`, `--retry-command` and `--pass-env`.
OptionList runner_options();
/// Those, with `--budget` and the limits on re-runs.
OptionList proof_options();
Option reports_option();
/// `--variant` and `--output-dir`.
OptionList results_options();

/// Makes the folder, so that on the first day it can be the history too.
std::filesystem::path make_results_folder(const Options& options);
/// A wrong path in the settings must not stop the change that mends it.
reports::Reading read_earlier_runs(const Options& options);

/// Also reads `reports` and the limits.
execute::SessionSettings read_session_settings(const Options& options, const Context& context,
                                               execute::Words command,
                                               const std::filesystem::path& folder);
execute::ProofSettings read_proof_settings(const Options& options);

struct ProvedRun {
  /// One run, or none where the command left no report.
  History run;
  judge::Reruns reruns;
  std::vector<std::string> notices;
  std::vector<FixCheck> fix_checks;
  Seconds budget_left{};
};

/// Runs again what the first round calls for. `assessment` gives the policy and the checkout.
ProvedRun prove_run(execute::Session& session, execute::Round first,
                    execute::ProofSettings settings, const History& past,
                    const Assessment& assessment, const execute::Change& change,
                    const std::string& shard);

/// Replaces the run in `folder`.
void write_proved_run(const ProvedRun& proved, const std::filesystem::path& folder);

}  // namespace flaky::app
