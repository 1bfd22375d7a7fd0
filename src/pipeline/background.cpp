#include "pipeline/background.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "judge/decide.hpp"
#include "judge/executions.hpp"
#include "judge/history_evidence.hpp"
#include "judge/missing_tests.hpp"
#include "source/diff_change.hpp"
#include "support/text.hpp"

namespace flaky::pipeline {
namespace {

std::set<std::string_view> words_of(std::string_view text) {
  std::set<std::string_view> words;
  for (const auto* end = text.begin(); end != text.end();) {
    const auto* begin = std::find_if(end, text.end(), is_word_byte);
    end = std::find_if_not(begin, text.end(), is_word_byte);
    if (begin != end) words.emplace(begin, end);
  }
  return words;
}

/// The parameter part of an id such as `test_tax[EUR-19]` or `TestTax/EUR`.
std::string_view label_of(const Test& test) {
  const auto label = test.id.find_first_of("[/", test.name_offset);
  return std::string_view{test.id}.substr(std::min(label, test.id.size()));
}

}  // namespace

/// Finds new cases of parameterised tests whose table is outside the test: in the same file, or in
/// a data file below the test's folder. A case is new if the diff adds the words of its label.
std::vector<std::string> Background::added_rows(const std::vector<Test>& tests) {
  std::vector<std::string> ids;
  if (places_.locator() == nullptr) return ids;
  std::vector<std::pair<const Test*, std::set<std::string_view>>> rows;
  for (const Test& test : tests) {
    if (!label_of(test).empty()) rows.emplace_back(&test, words_of(label_of(test)));
  }
  if (rows.empty()) return ids;
  for (const auto& [path, changed] : files()) {
    static const RE2 data{R"(\.(csv|tsv|jsonl?|ya?ml|toml|txt)$)"};
    const bool is_data = RE2::PartialMatch(path, data);
    std::set<std::string_view> added;
    std::set<std::string_view> removed;
    const auto& definitions = places_.locator()->tests_in(path);
    for (const source::EditedBlock& block : changed.blocks) {
      const auto overlaps = [&](const source::Definition& test) {
        return block.line <= test.last_line && test.first_line < block.line + block.added_lines;
      };
      if ((!is_data && definitions.empty()) || std::ranges::any_of(definitions, overlaps)) continue;
      added.merge(words_of(block.added));
      removed.merge(words_of(block.removed));
    }
    for (const auto& [test, words] : rows) {
      if (!std::ranges::includes(added, words) || std::ranges::includes(removed, words)) continue;
      const fs::path file = places_.find(*test).file;
      if (is_data ? file.has_parent_path() && is_within(path, file.parent_path().string())
                  : file == path)
        ids.push_back(test->id);
    }
  }
  return ids;
}

/// If a change only adds rows to a test's table, the other rows do not count as edited. An edit
/// adds a row if it contains a label that the rest of the test's text lacks.
void Background::drop_siblings_of_new_rows(const std::vector<Test>& tests,
                                           std::vector<std::string>& edited) {
  const std::set<std::string, std::less<>> wanted{edited.begin(), edited.end()};
  std::map<std::pair<std::string, std::uint32_t>, std::vector<const Test*>> tables;
  for (const Test& test : tests) {
    const auto definition = wanted.contains(test.id) ? places_.definition_of(test) : std::nullopt;
    if (definition && !places_.is_added(test, files()))
      tables[{definition->path, definition->line}].push_back(&test);
  }
  std::set<std::string_view> siblings;
  for (const auto& [place, rows] : tables) {
    const auto table = places_.definition_of(*rows.front());
    const auto changed = files().find(place.first);
    const source::SyntaxTree* syntax = places_.locator()->syntax(place.first);
    if (!table || syntax == nullptr || changed == files().end() || changed->second.whole_file)
      continue;
    std::vector<std::string_view> lines = split(syntax->text(), '\n');
    std::vector<const source::EditedBlock*> edits;
    for (const source::EditedBlock& block : changed->second.blocks) {
      if (block.line > table->last_line || block.line + block.added_lines < table->first_line)
        continue;
      edits.push_back(&block);
      for (std::size_t line = block.line;
           line < block.line + block.added_lines && line <= lines.size(); ++line)
        lines[line - 1] = {};
    }
    std::set<std::string_view> old_words;
    for (std::size_t line = table->first_line; line <= table->last_line && line <= lines.size();
         ++line)
      old_words.merge(words_of(lines[line - 1]));
    std::set<const Test*> new_rows;
    const auto adds_a_row = [&](const source::EditedBlock* block) {
      const std::size_t before = new_rows.size();
      const std::set<std::string_view> added = words_of(block->added);
      for (const Test* row : rows) {
        // Go writes a space in a name as an underscore.
        const std::string spaced = replace_all(label_of(*row), "_", " ");
        for (const auto& label : {words_of(label_of(*row)), words_of(spaced)}) {
          if (std::ranges::includes(added, label) && !std::ranges::includes(old_words, label))
            new_rows.insert(row);
        }
      }
      return block->removed.empty() && new_rows.size() > before;
    };
    if (edits.empty() || !std::ranges::all_of(edits, adds_a_row)) continue;
    for (const Test* row : rows) {
      if (!new_rows.contains(row)) siblings.insert(row->id);
    }
  }
  std::erase_if(edited, [&](const std::string& id) { return siblings.contains(id); });
}

const judge::Records& Background::records() {
  if (records_) return *records_;
  executions_ = known_.past;
  judge::count_executions(executions_);
  return records_.emplace(executions_, known_.policy);
}

judge::Subject Background::subject_of(const History& run, CodeChange& change) const {
  return {run,    run.runs.front(),   current_.base_branch,
          change, current_.ancestors, current_.observed.history_unread};
}

std::vector<std::string> Background::changed_tests(const execute::Round& round) {
  if (round.recorded.runs.empty() || (changes_ && changes_->empty())) return {};
  std::vector<std::string> ids;
  if (changes_) ids = places_.edited_tests(round.recorded.tests, *changes_);
  drop_siblings_of_new_rows(round.recorded.tests, ids);
  std::set<std::string> listed{ids.begin(), ids.end()};
  for (std::string& row : added_rows(round.recorded.tests)) {
    if (listed.insert(row).second) ids.push_back(std::move(row));
  }
  // The source may not show every new test, so also count tests that no other change has run.
  std::unordered_set<std::string_view> seen{listed.begin(), listed.end()};
  TestSet elsewhere;
  for (const Run& run : known_.past.runs) {
    const bool is_own = info().pull_request && run.info.pull_request == info().pull_request;
    if (!is_own && !run.info.is_provoked())
      elsewhere = elsewhere.united(run.ran).united(run.skipped);
  }
  elsewhere.for_each([&](TestIndex test) { seen.insert(known_.past.tests[test].id); });
  std::vector<std::string> unseen;
  std::size_t known = 0;
  for (const Test& test : round.recorded.tests) {
    if (seen.contains(test.id) || seen.contains(known_.id_of(test.id))) {
      ++known;
    } else {
      unseen.push_back(test.id);
    }
  }
  // If the history knows none of these tests, it belongs to another suite.
  if (known == ids.size()) return ids;
  const std::unordered_set<std::string_view> wanted{unseen.begin(), unseen.end()};
  for (const Test& test : round.recorded.tests) {
    // A new test in a file that the change does not touch came from the base branch.
    if (wanted.contains(test.id) && !places_.is_only_renamed(test, files()) &&
        !(changes_ && places_.is_elsewhere(test, files())))
      ids.push_back(test.id);
  }
  return ids;
}

std::unordered_map<std::string_view, TestIndex> Background::moved_tests(const History& run) {
  const std::vector<Test>& own = run.tests;
  std::vector<TestIndex> moved;
  for (const Incident& incident : run.runs.front().incidents) {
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

std::vector<std::string> Background::blamed_before(const execute::Round& round) {
  constexpr std::size_t kMostRepeated = 30;
  std::set<std::string_view> failed;
  for (const Run& run : known_.past.runs) {
    if (round.recorded.runs.empty() || run.info.variant != info().variant || run.info.is_provoked())
      continue;
    const bool is_same_code =
        run.info.id == info().id || (!info().commit.empty() && run.info.commit == info().commit) ||
        (!info().head_commit.empty() && run.info.head_commit == info().head_commit);
    for (const Incident& incident : run.incidents) {
      if (is_same_code && incident.outcome == Outcome::failed)
        failed.insert(known_.past.tests[incident.test].id);
    }
  }
  std::vector<std::string> ids;
  if (failed.empty()) return ids;
  for (const Test& test : round.recorded.tests) {
    if (ids.size() < kMostRepeated && failed.contains(known_.id_of(test.id)))
      ids.push_back(test.id);
  }
  return ids;
}

std::vector<FailedTest> Background::evidence(const execute::Round& round,
                                             const execute::Selection& tests) {
  // The prover knows the tests by the ids that their reports give them.
  std::map<std::string_view, FailedTest> by_id;
  bool has_failure = false;
  for (const execute::TestResult* test : tests) {
    by_id[test->id] = {.test = test->id,
                       .variant = info().variant,
                       .signature = test->signature,
                       .message = test->message};
    has_failure = has_failure || test->outcome == Outcome::failed || test->retries > 0;
  }
  if (has_failure) {
    History run = known_.with_known_ids(round.recorded);
    run.runs.front().info = info();
    std::vector<Incident>& incidents = run.runs.front().incidents;
    std::erase_if(incidents, [&](const Incident& one) {
      return !by_id.contains(round.recorded.tests[one.test].id);
    });
    for (Incident& incident : incidents) incident.outcome = Outcome::failed;
    source::DiffChange change{files(), places_, run.tests};
    auto found =
        judge::gather_evidence_for_reruns(records(), subject_of(run, change), moved_tests(run));
    for (std::size_t at = 0; at < found.size(); ++at) {
      found[at].test = round.recorded.tests[incidents[at].test].id;
      by_id[round.recorded.tests[incidents[at].test].id] = std::move(found[at]);
    }
  }
  for (const Test& test : round.recorded.tests) {
    const auto wanted = files().empty() ? by_id.end() : by_id.find(test.id);
    if (wanted == by_id.end()) continue;
    wanted->second.history.added = places_.is_added(test, files());
    wanted->second.history.file_edited = !places_.is_elsewhere(test, files());
  }
  std::vector<FailedTest> failures;
  failures.reserve(tests.size());
  for (const execute::TestResult* test : tests) failures.push_back(by_id[test->id]);
  return failures;
}

bool Background::is_quarantined(const FailedTest& failure) const {
  const quarantine::Entry* entry = known_.list.find(known_.id_of(failure.test));
  if (entry == nullptr) entry = known_.list.find(failure.function);
  if (entry == nullptr || failure.history.ambiguous || !entry->covers_variant(info().variant))
    return false;
  return entry->signatures.empty() ? judge::is_known_flake(failure.history)
                                   : std::ranges::count(entry->signatures, failure.signature) > 0;
}

bool Background::is_near_the_change(const execute::TestResult& test) const {
  if (!changes_) return false;
  const std::string words = lowercase(test.name.file + " " + test.id);
  return std::ranges::any_of(*changes_, [&](const auto& file) {
    const std::string_view name = std::string_view{file.first}.substr(file.first.rfind('/') + 1);
    const std::string stem = lowercase(name.substr(0, name.find('.')));
    return !stem.empty() && contains(words, stem);
  });
}

bool Background::lacks_usual_tests() {
  source::DiffChange change{files(), places_, current_.runs.tests};
  return judge::find_missing_tests(records(), subject_of(current_.runs, change), false).has_value();
}

}  // namespace flaky::pipeline
