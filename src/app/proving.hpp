#pragma once

#include <filesystem>
#include <string>

#include "app/assess.hpp"
#include "app/command.hpp"
#include "execute/known_background.hpp"
#include "execute/session.hpp"

/// What `run` and the Action's `command` share.
namespace flaky::app {

/// `--budget`, `--runner`, `--retry-command` and the like, less `--reports`.
OptionList proof_options();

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
};

/// Runs again what the first round calls for. `assessment` gives the policy and the checkout.
ProvedRun prove_run(execute::Session& session, execute::Round first,
                    execute::ProofSettings settings, const History& past,
                    const Assessment& assessment, const execute::Change& change,
                    const std::string& shard);

/// Replaces the run in `folder`.
void write_proved_run(const ProvedRun& proved, const std::filesystem::path& folder);

}  // namespace flaky::app
