#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/action/event.hpp"
#include "app/collect/settings.hpp"
#include "model/history.hpp"
#include "support/environment.hpp"

/// How the history travels between runs, as docs/history.md describes it.
namespace flaky::app {

struct Collected {
  /// Every other run that may enter a verdict, merged. Runs of `current` are not among them.
  History past;
  /// The subject's runs, one for each variant, at the latest attempt of each: what was on disk or,
  /// with nothing there, what its artifacts hold. No runs where there was no report. Use these in
  /// place of the run given, since its variant and time may have been lined up with the past.
  /// A fork's results are here and nowhere else.
  History current;
  /// One of the subject's artifacts could not be read, so `current` may lack failures.
  bool current_incomplete = false;
  /// False where the past could not be read, as opposed to there being none.
  bool history_read = true;
  /// Earlier runs inside the window are known to be missing; a notice says why.
  bool partial = false;
  std::vector<Warning> warnings;
  std::vector<std::string> notices;
};

struct StoreResult {
  std::vector<Warning> warnings;
  std::vector<std::string> notices;
};

/// One step's dealings with the history. Trouble with GitHub is a warning, never an exception.
class Collector {
 public:
  /// Keeps the references.
  Collector(github::Client& client, const Event& event, CollectSettings settings,
            const Environment& environment, Timestamp now);
  ~Collector();

  /// `on_disk` is the subject as read from the workspace: one run, or none where there is no
  /// report. Call it once.
  Collected collect(History on_disk);

  /// Writes `history_file`, uploads this run and, where the step may, the whole history and the
  /// history branch. Best called before publishing, so that a failure there loses nothing. A dry
  /// run writes the file alone. Throws only where the file cannot be written.
  StoreResult store(const std::filesystem::path& history_file);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Uploads one file, zipped, as an artifact of this run, and returns the address of its page.
/// Nothing on a dry run, without an upload service, or where the run has an artifact of that name
/// already. Other trouble is an `Error`.
std::optional<std::string> upload_file(github::Client& client, const Event& event,
                                       const Environment& environment, Timestamp now,
                                       std::string_view artifact_name, std::string_view file_name,
                                       std::string_view content, Days life);

}  // namespace flaky::app
