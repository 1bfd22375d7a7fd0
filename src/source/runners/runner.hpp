#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "source/marker.hpp"
#include "source/project.hpp"
#include "source/splice.hpp"

namespace flaky::source {

/// Thrown where a test must not be marked. Its text is the reason, as a phrase.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The project's own code or settings already retry the test.
class RetriedAlready : public Refusal {
 public:
  using Refusal::Refusal;
};

/// The test to mark.
struct Site {
  Project& project;
  const SourceFile& file;
  const Entry& entry;
  /// The runner that the report points to, if any.
  Runner reported_by;
  unsigned retries;
};

struct Proposal {
  std::vector<Splice> splices;
  /// As in `Marker`. `support` is only what these splices add.
  std::string text;
  std::string support;
  std::string displaced;
  std::vector<std::string> notes;
};

/// How one runner's tests are made to retry. To add a runner, write one of these and name it in
/// `runner_for`. The caller checks each edit: that it parses, keeps the tests, and can be undone.
struct RunnerModule {
  /// Throws a `Refusal` where no safe edit exists.
  Proposal (*mark)(const Site& site);
  /// The splices that remove the marker from one definition. Empty if it is absent.
  std::vector<Splice> (*unmark_entry)(const SourceFile& file, const Entry& entry,
                                      const Marker& marker);
  /// The splices that remove the marker's support code. Empty while the file uses it. May be null.
  std::vector<Splice> (*drop_support)(const SourceFile& file, const Marker& marker);

  // These two are only for a runner whose markers are not in the test's own file.
  std::string (*marked_file)(const Site& site) = [](const Site& site) { return site.file.path; };
  std::vector<Splice> (*unmark)(Project& project, const Marker& marker);
};

/// Null for a runner that has no marker.
const RunnerModule* runner_for(Runner runner);
/// The splices that take the marker off; none if it is absent.
std::vector<Splice> unmarking(Project& project, const Marker& marker);

extern const RunnerModule kPytestRunner;
extern const RunnerModule kVitestRunner;
extern const RunnerModule kJestRunner;
extern const RunnerModule kMochaRunner;
extern const RunnerModule kPlaywrightRunner;
extern const RunnerModule kJunitRunner;
extern const RunnerModule kTestngRunner;
extern const RunnerModule kRspecRunner;
extern const RunnerModule kNextestRunner;

// Checks that several runners share.

/// A marker overrides the project's retry count, so refuse if it would lower it. `setting` is a
/// regular expression for the text before that count in `configurations`.
void refuse_to_lower_retries(const Site& site, const Paths& configurations,
                             std::string_view setting);
/// The first workflow or script that may start the test and matches `expression` outside its
/// comments. Empty if none does.
std::string launcher_matching(const Site& site, std::string_view expression);
/// Refuses a method that a subclass inherits, in its own file or in one of `neighbours`.
void refuse_if_inherited(const Site& site, const Paths& neighbours);
/// The other test files that contain `word`, nearest first, within the limit on requests.
const Paths& neighbours_mentioning(const Site& site, std::string_view word,
                                   std::size_t most_requests);

/// Refuses a test that runs, or is meant to run, in other classes too.
void refuse_if_shared_in_java(const Site& site);

}  // namespace flaky::source
