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

/// What became of the settings file, as far as the gate cares.
struct SettingsTrust {
  /// The base's could not be applied whole and alone.
  bool excuses_nothing = false;
  /// They are the working tree's, which counts only if the change leaves the file alone.
  bool from_working_tree = false;
  /// An input or a flag has turned the gate off, rather than the file or the default.
  bool gate_is_off = false;
};

/// What the change under test is, and what it started from. A failure throws an `Error`.
class ChangeSource {
 public:
  virtual ~ChangeSource() = default;

  /// Nothing where there is no change to speak of, as outside a clone.
  virtual std::optional<source::ChangedFiles> changed_files() = 0;
  /// Whether asking for those costs a request, and so is left until they can alter a verdict.
  [[nodiscard]] virtual bool is_remote() const = 0;
  /// The commits that the tested code descends from, nearest first, as far as they are known.
  virtual std::vector<std::string> ancestors() = 0;

  /// What to call the base, and whether there is one to run. It asks nothing of a server.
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

  /// Notes the default branch's renames of tests in the runs that show them. Returns the notes that
  /// belong to the current run.
  virtual NamedColumns note_renames(History& past, History& current, const judge::Policy& policy,
                                    std::vector<Warning>& warnings) = 0;
};

/// Where earlier runs come from, and where this one goes. A problem with either is a warning.
class HistoryStore {
 public:
  virtual ~HistoryStore() = default;

  struct Past {
    History runs;
    /// False where it could not be read, as opposed to there being none.
    bool read = true;
    /// Some of it is known to be missing.
    bool partial = false;
    Messages messages;
  };
  /// The past that the run's failures need. It lines `current` up with that past, fills it in where
  /// the store has its reports, and notes in it what could not be read.
  virtual Past load(judge::CurrentRun& current) = 0;

  struct Additions {
    /// Where we ran the tests, the run with its re-runs, in place of the one given to `load`.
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
  /// It may add to the result what it learns on the way, such as warnings and links.
  virtual void publish(Result& result) = 0;
};

/// What to judge, and by which rules.
struct Job {
  Project project;
  judge::FailOn fail_on = judge::FailOn::never;
  SettingsTrust settings;
  /// The reports that were read or, with `tests`, what is known of the run before it has any.
  judge::CurrentRun current;
  /// Where set, the pipeline runs the tests itself.
  std::optional<TestRun> tests;
  /// The job has other work, so with no gate, a lack of reports is nothing to tell of.
  bool may_lack_reports = false;
  Messages messages;
};

/// Reads the change, runs the tests if it is to, loads the past, decides, stores and publishes.
/// `run`, `scan --current` and the Action all come down to this.
Result run_pipeline(Job job, ChangeSource& change, HistoryStore& store, Publisher& publisher);

}  // namespace flaky::pipeline
