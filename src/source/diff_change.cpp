#include "source/diff_change.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "source/path_index.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace {

using Mentions = DiffChange::Mentions;

Mentions mentions_in(const ChangedLines& changed, std::string EditedBlock::*side) {
  static const RE2 word{R"((\w+))"};
  static const RE2 title{R"re([( ](?:'([^'\n]+)'|"([^"\n]+)"|`([^`\n]+)`))re"};
  Mentions mentions;
  for (const EditedBlock& block : changed.blocks) {
    re2::StringPiece rest{block.*side};
    for (std::string found; RE2::FindAndConsume(&rest, word, &found);) mentions.words.insert(found);
    rest = block.*side;
    for (std::string a, b, c; RE2::FindAndConsume(&rest, title, &a, &b, &c);)
      mentions.titles.insert(a.append(b).append(c));
  }
  return mentions;
}

/// Whether `mentions` has the test's function name, or its first or last title.
bool is_mentioned(const Test& test, const Mentions& mentions) {
  const std::string_view function = test.function().substr(test.name_offset);
  const std::string_view name = trim(test.name());
  if (!contains(function, " ") &&
      mentions.words.contains(function.substr(function.find_last_of(":.") + 1)))
    return true;
  if (mentions.titles.contains(name)) return true;
  for (auto space = name.find(' '); space != std::string_view::npos;
       space = name.find(' ', space + 1)) {
    if (mentions.titles.contains(name.substr(0, space)) ||
        mentions.titles.contains(name.substr(space + 1)))
      return true;
  }
  return false;
}

/// The part of a file's name that marks it as a test file, such as `.spec.ts`, or empty.
std::string mark_of_tests(std::string_view path) {
  static const RE2 mark{R"(^(test_).*(\.py)$|(\.(?:test|spec)|_test|_spec|Tests?)(\.\w+)$)"};
  std::string a;
  std::string b;
  std::string c;
  std::string d;
  RE2::PartialMatch(file_name_of(path), mark, &a, &b, &c, &d);
  return a + b + c + d;
}

/// Whether a job that runs `known` would probably run `added` too. Other jobs run other folders.
/// Sibling folders count in JavaScript, where each component has its own.
bool is_near(std::string_view added, std::string_view known) {
  const std::string mark = mark_of_tests(added);
  if (mark != mark_of_tests(known)) return false;
  const std::string folder = "/" + std::string{folder_of(added)};
  const std::string known_folder = "/" + std::string{folder_of(known)};
  if (!mark.starts_with('.')) return known_folder.ends_with(folder);
  const std::string above = folder.substr(0, folder.rfind('/'));
  return folder == "/" || contains(known_folder + "/", (above.empty() ? folder : above) + "/");
}

}  // namespace

bool DiffChange::edits_file_of(const Test& test) {
  const auto [known, added] = edited_groups_.try_emplace({std::string{test.group()}, test.file});
  if (added) {
    known->second = !places_.is_elsewhere(test, files_) &&
                    std::ranges::any_of(
                        files_, [&](const auto& file) { return seems_to_hold(file.first, test); });
  }
  return known->second;
}

const DiffChange::Removals& DiffChange::removals() {
  if (removals_) return *removals_;
  Removals& all = removals_.emplace();
  for (const auto& [path, changed] : files_) {
    Mentions gone = mentions_in(changed, &EditedBlock::removed);
    const Mentions kept = mentions_in(changed, &EditedBlock::added);
    std::erase_if(gone.words, [&](const std::string& word) { return kept.words.contains(word); });
    std::erase_if(gone.titles, [&](const std::string& one) { return kept.titles.contains(one); });
    const std::string_view name = file_name_of(path);
    if (changed.is_deleted) all.deleted_names.emplace(name.substr(0, name.find('.')));
    if (!mark_of_tests(path).empty() || path.ends_with(".rs") || name == "CMakeLists.txt") {
      all.in_any_test_file.words.insert(gone.words.begin(), gone.words.end());
      all.in_any_test_file.titles.insert(gone.titles.begin(), gone.titles.end());
    }
    if (changed.is_deleted || !gone.words.empty() || !gone.titles.empty())
      all.by_file.emplace(path, std::move(gone));
  }
  return all;
}

const std::vector<std::string_view>& DiffChange::files_that_may_have_held(const Test& test) {
  const auto [known, added] = holders_.try_emplace({std::string{test.group()}, test.file});
  if (!added || test.group().empty()) return known->second;
  for (const auto& [path, gone] : removals().by_file) {
    if (seems_to_hold(path, test)) known->second.push_back(path);
  }
  return known->second;
}

bool DiffChange::is_removed_by_diff(const Test& test) {
  const Removals& all = removals();
  // A parametrised case is often named after its data file.
  const std::string_view row = std::string_view{test.id}.substr(test.function().size());
  if (row.size() > 1 &&
      all.deleted_names.contains(file_name_of(row.substr(1, row.find_first_of(".])", 1) - 1))))
    return true;
  // Search all test files if the test's file is unknown: many reports name none, and Rust tests can
  // be anywhere.
  const bool is_placed = test.runner == Runner::pytest || test.runner == Runner::junit ||
                         (!test.file.empty() && test.runner != Runner::go);
  if (!is_placed && is_mentioned(test, all.in_any_test_file)) return true;
  const std::string_view classname = test.classname();
  const std::string_view last_class = classname.substr(classname.find_last_of(".$") + 1);
  return std::ranges::any_of(files_that_may_have_held(test), [&](std::string_view path) {
    const Mentions& gone = all.by_file.at(path);
    // Only a Go test's package is known, so one deleted file does not show that the test is gone.
    return (files_.find(path)->second.is_deleted && test.runner != Runner::go) ||
           is_mentioned(test, gone) || gone.words.contains(last_class);
  });
}

bool DiffChange::has_whole_checkout() {
  constexpr std::size_t kSampled = 10;
  if (whole_checkout_) return *whole_checkout_;
  std::size_t found = 0;
  for (std::size_t sample = 0; sample < kSampled && !reported_.empty(); ++sample)
    found += places_.definition_of(reported_[sample * reported_.size() / kSampled]) ? 1 : 0;
  return whole_checkout_.emplace(found >= kSampled - 2);
}

bool DiffChange::removes(const Test& test) {
  if (is_removed_by_diff(test)) return test.function() != test.id || !places_.definition_of(test);
  return has_whole_checkout() && places_.is_gone(test);
}

bool DiffChange::edits_workflow() const {
  static const RE2 workflow{
      R"((^|/)(\.github/workflows/|\.circleci/|\.buildkite/|\.gitlab-ci|Jenkinsfile|azure-pipelines))"};
  return std::ranges::any_of(
      files_, [](const auto& file) { return RE2::PartialMatch(file.first, workflow); });
}

std::vector<std::string> DiffChange::unreported_files() const {
  std::set<std::string_view> known_files;
  std::vector<std::string> unreported;
  for (const auto& file : files_) {
    const std::string& path = file.first;
    const ChangedLines& changed = file.second;
    if (!changed.is_new || mark_of_tests(path).empty()) continue;
    static const RE2 call{R"(\b(?:it|test)\s*\(\s*["'`])"};
    const auto has_test = [](const EditedBlock& block) {
      return begins_a_test(block.added) || RE2::PartialMatch(block.added, call);
    };
    if (known_files.empty()) {
      for (const Test& test : reported_) known_files.insert(test.file);
    }
    const auto is_neighbour = [&](std::string_view known) { return is_near(path, known); };
    if (std::ranges::none_of(changed.blocks, has_test) ||
        std::ranges::none_of(known_files, is_neighbour))
      continue;
    const Mentions added = mentions_in(changed, &EditedBlock::added);
    const auto is_from_it = [&](const Test& test) {
      const bool may_be_anywhere = test.runner == Runner::go || test.file.empty();
      return (test.runner != Runner::go && seems_to_hold(path, test)) ||
             (may_be_anywhere && test.runner != Runner::pytest && is_mentioned(test, added));
    };
    if (std::ranges::none_of(reported_, is_from_it)) unreported.push_back(path);
  }
  return unreported;
}

}  // namespace flaky::source
