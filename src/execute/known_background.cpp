#include "execute/known_background.hpp"

#include <algorithm>
#include <unordered_set>

#include "judge/earlier_failures.hpp"
#include "judge/executions.hpp"
#include "judge/missing_tests.hpp"
#include "source/diff_change.hpp"
#include "support/text.hpp"

namespace flaky::execute {

const judge::Records& KnownBackground::records() {
  if (records_) return *records_;
  executions_ = past_;
  judge::count_executions(executions_);
  return records_.emplace(executions_, policy_);
}

Run KnownBackground::run_of(const Round& round) const {
  Run run = round.recorded.runs.front();
  run.info = change_.run;
  return run;
}

std::vector<std::string> KnownBackground::find_changed_tests(const Round& round) {
  if (change_.files && change_.files->empty()) return {};
  std::vector<std::string> ids;
  if (change_.files) ids = places_.edited_tests(round.recorded.tests, *change_.files);
  // Where the source cannot tell, a test that no other change has run is this one's.
  std::unordered_set<std::string_view> seen{ids.begin(), ids.end()};
  TestSet elsewhere;
  for (const Run& run : past_.runs) {
    const bool is_own =
        change_.run.pull_request && run.info.pull_request == change_.run.pull_request;
    if (!is_own && !run.info.is_provoked())
      elsewhere = elsewhere.united(run.ran).united(run.skipped);
  }
  elsewhere.for_each([&](TestIndex test) { seen.insert(past_.tests[test].id); });
  std::vector<std::string> unseen;
  std::size_t known = 0;
  for (const Test& test : round.recorded.tests) {
    if (seen.contains(test.id)) {
      ++known;
    } else {
      unseen.push_back(test.id);
    }
  }
  // A history that knows none of these tests is another suite's.
  if (known == ids.size()) return ids;
  const std::unordered_set<std::string_view> wanted{unseen.begin(), unseen.end()};
  for (const Test& test : round.recorded.tests) {
    // One in a file that the change leaves alone came with the base branch.
    if (wanted.contains(test.id) && !places_.is_only_renamed(test, files()) &&
        !(change_.files && places_.is_elsewhere(test, files())))
      ids.push_back(test.id);
  }
  return ids;
}

std::unordered_map<std::string_view, TestIndex> KnownBackground::moved_tests(const Round& round) {
  const std::vector<Test>& own = round.recorded.tests;
  std::vector<TestIndex> moved;
  for (const Incident& incident : round.recorded.runs.front().incidents) {
    if (!files().empty() && places_.is_only_renamed(own[incident.test], files()))
      moved.push_back(incident.test);
  }
  if (moved.empty()) return {};
  std::unordered_set<std::string_view> present;
  for (const Test& test : own) present.insert(test.id);
  std::vector<Test> both = records().history.tests;
  const auto count = static_cast<TestIndex>(both.size());
  std::vector<TestIndex> vanished;
  for (TestIndex test = 0; test < count; ++test) {
    if (!present.contains(both[test].id)) vanished.push_back(test);
  }
  both.insert(both.end(), own.begin(), own.end());
  for (TestIndex& test : moved) test += count;
  std::unordered_map<std::string_view, TestIndex> former;
  for (const RenamedTest& one : places_.find_renames(both, vanished, moved, files()))
    former.emplace(own[one.to - count].id, one.from);
  return former;
}

std::vector<BlamedFailure> KnownBackground::blame(const Round& round) {
  Run run = run_of(round);
  for (Incident& incident : run.incidents) incident.outcome = Outcome::failed;
  source::DiffChange change{files(), places_, round.recorded.tests};
  return judge::blame_before_reruns(
      records(), {round.recorded, run, change_.base_branch, change, change_.ancestors},
      moved_tests(round));
}

bool KnownBackground::is_near_the_change(const TestResult& test) const {
  if (!change_.files) return false;
  const std::string words = lowercase(test.name.file + " " + test.id);
  return std::ranges::any_of(*change_.files, [&](const auto& file) {
    const std::string_view name = std::string_view{file.first}.substr(file.first.rfind('/') + 1);
    const std::string stem = lowercase(name.substr(0, name.find('.')));
    return !stem.empty() && contains(words, stem);
  });
}

bool KnownBackground::lacks_usual_tests(const Round& round) {
  source::DiffChange change{files(), places_, round.recorded.tests};
  const Run run = run_of(round);
  return judge::find_missing_tests(
             records(), {round.recorded, run, change_.base_branch, change, change_.ancestors},
             false)
      .has_value();
}

}  // namespace flaky::execute
