#pragma once

#include <filesystem>

#include "model/findings.hpp"
#include "support/limits.hpp"

/// The results of earlier experiments, for the commands that judge a history.
namespace flaky::app {

inline constexpr std::string_view kResultsFolder = "flaky-detector-results";
/// `reproduce` and `verify` add to this file of the results folder, and `hunt` writes its own.
inline constexpr std::string_view kExperimentsFile = "experiments.fdh";

/// Those that the three commands have left in a results folder, which need not exist.
History read_own_experiments(const std::filesystem::path& results, const Limits& limits);

/// Gives `findings` and its notes the experiments of its history, and `own`.
void add_experiments(const Experiments& own, Findings& findings);
/// Puts each reproduction first among its diagnosis's evidence.
void cite_experiments(Findings& findings);

}  // namespace flaky::app
