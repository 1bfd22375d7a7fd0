#pragma once

#include <algorithm>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "judge/gate.hpp"
#include "judge/policy.hpp"
#include "judge/run_facts.hpp"
#include "pipeline/known_tests.hpp"
#include "pipeline/proving.hpp"
#include "source/changed_lines.hpp"
#include "workspace/other_commit.hpp"

namespace flaky::pipeline {

inline constexpr std::string_view kSettingsPath = ".github/flaky-detector.toml";

struct Messages {
  std::vector<Warning> warnings;
  std::vector<std::string> notices;

  void add(Messages more) {
    std::ranges::move(more.warnings, std::back_inserter(warnings));
    std::ranges::move(more.notices, std::back_inserter(notices));
  }
};

/// How far the gate can trust the settings file.
struct SettingsTrust {
  /// The base's settings were not fully applied, or were mixed with the change's.
  bool excuses_nothing = false;
  /// The settings came from the working tree, so they count only if the change does not edit them.
  bool from_working_tree = false;
  /// An input or a flag has turned the gate off, rather than the file or the default.
  bool gate_is_off = false;
};

/// What the change under test is, and what it started from. A failure throws an `Error`.
class ChangeSource {
 public:
  virtual ~ChangeSource() = default;

  /// Unset if there is no known change, as outside a clone.
  virtual std::optional<source::ChangedFiles> changed_files() = 0;
  /// Whether `changed_files` costs a request, and so is called only if it can affect a verdict.
  [[nodiscard]] virtual bool is_remote() const = 0;
  /// The commits that the tested code descends from, nearest first, as far as they are known.
  virtual std::vector<std::string> ancestors() = 0;

  /// The base's name, and whether it can be run. Makes no request.
  virtual Baseline baseline() = 0;
  /// The commit to run as the base. An `Error` says why there is none, as part of a sentence.
  virtual workspace::Revision base() = 0;

  struct BaseFile {
    /// Nothing where there is no such file.
    std::optional<std::string> text;
    /// There was no base to read it from, so the change may have edited it.
    bool from_working_tree = false;
  };
  virtual BaseFile read_base_file(std::string_view path) = 0;

  /// Records the default branch's test renames in the runs where they first appear. Returns the
  /// current run's renames.
  virtual NamedColumns note_renames(History& past, History& current, const judge::Policy& policy,
                                    std::vector<Warning>& warnings) = 0;
};

/// Where earlier runs come from, and where this one goes. A problem with either is a warning.
class HistoryStore {
 public:
  virtual ~HistoryStore() = default;

  struct Past {
    History runs;
    /// False if the history could not be read. An empty history counts as read.
    bool read = true;
    /// Part of the history is known to be missing.
    bool partial = false;
    Messages messages;
  };
  /// Loads the history needed to judge the run's failures. Also aligns `current` with that history,
  /// adds any stored reports of its own, and records in it what could not be read.
  virtual Past load(judge::CurrentRun& current) = 0;

  struct Additions {
    /// If we ran the tests, the run with its re-runs. It replaces the run given to `load`.
    std::optional<History> proved;
    NamedColumns renames;
    /// The gate's answer, so that a run that stayed green is never counted as a cost.
    NamedColumns gate;
  };
  virtual Messages store(Additions additions) = 0;
};

/// What the pipeline has found.
struct Result {
  Findings findings;
  bool has_reports = false;
  /// As in `HistoryStore::Past`.
  bool history_read = true;
  bool history_partial = false;
  /// The signal that interrupted the tests; 0 for none.
  int signal = 0;
};

class Publisher {
 public:
  virtual ~Publisher() = default;
  /// May add to `result`, for example warnings and links.
  virtual void publish(Result& result) = 0;
};

/// What to judge, and by which rules.
struct Job {
  Project project;
  judge::FailOn fail_on = judge::FailOn::never;
  SettingsTrust settings;
  /// The reports that were read. With `tests`, only the run's metadata.
  judge::CurrentRun current;
  /// Where set, the pipeline runs the tests itself.
  std::optional<TestRun> tests;
  /// The job has other work, so missing reports are not a problem unless there is a gate.
  bool may_lack_reports = false;
  Messages messages;
};

/// Reads the change, runs any tests, loads the history, decides, stores and publishes. `run`, `scan
/// --current` and the Action all call this.
Result run_pipeline(Job job, ChangeSource& change, HistoryStore& store, Publisher& publisher);

}  // namespace flaky::pipeline
