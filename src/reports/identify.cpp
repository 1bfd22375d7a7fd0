#include "reports/identify.hpp"

#include <re2/re2.h>
#include <utf8cpp/utf8.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "history/signature.hpp"
#include "reports/formats/formats.hpp"
#include "support/checksum.hpp"
#include "support/ranges.hpp"
#include "support/secrets.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

constexpr std::size_t kLongestIdPart = 1000;

/// Parameters can make a name very long. The checksum keeps truncated names distinct.
void append_id_part(std::string& id, std::string_view raw) {
  const auto printable = [](char letter) { return letter >= ' ' && letter <= '~'; };
  if (raw.size() > kLongestIdPart) {
    id += clean_line(truncate(raw, kLongestIdPart - 8)) + checksum(raw);
  } else if (std::ranges::all_of(raw, printable)) {
    id += raw;
  } else {
    id += clean_line(raw);
  }
}

/// Cases of one name, in the report's order.
using Namesakes = std::vector<Case*>;

bool has_failed(const Case* test) { return test->outcome == Outcome::failed; }

/// Gradle names the rows of every parametrised method in a class "[1] ...", "[2] ...".
bool is_numbered_row(const Case* test) { return test->name.starts_with('['); }

/// pytest writes a failure and its teardown's error as two cases.
void drop_teardown_errors(Report& report, Namesakes& cases) {
  const auto in_teardown = [&](const Case* test) {
    return test->failure != kNoFailure &&
           report.failures[test->failure].message.starts_with("failed on teardown");
  };
  Namesakes attempts;
  bool after_failure = false;
  for (Case* test : cases) {
    if (!after_failure || !in_teardown(test)) {
      attempts.push_back(test);
    } else if (attempts.back()->failure != kNoFailure) {
      report.failures[attempts.back()->failure].secondary_message =
          report.failures[test->failure].message;
      report.attach(*attempts.back(), test->failure);
    }
    after_failure = has_failed(test) && !in_teardown(test);
  }
  cases = std::move(attempts);
}

/// Joins attempts into the last case that ran. `hidden_failures` means that earlier cases failed
/// even if they look like passes. Without it, a pass before a pass is not a retry.
void join_attempts(Report& report, Namesakes& cases, bool hidden_failures) {
  const auto skipped = [](const Case* test) { return test->outcome == Outcome::skipped; };
  // pytest writes the last attempt of an expected failure as a skip.
  if (std::ranges::all_of(cases, skipped) || (hidden_failures && skipped(cases.back()))) {
    cases = {cases.back()};
    return;
  }
  std::erase_if(cases, skipped);
  Case& last = *cases.back();
  cases.pop_back();
  std::int64_t retries = last.retries;
  for (auto earlier = cases.rbegin(); earlier != cases.rend(); ++earlier) {
    const bool counts = hidden_failures || has_failed(*earlier) || has_failed(&last);
    retries += (*earlier)->retries + (counts ? 1 : 0);
    report.attach(last, (*earlier)->failure);
  }
  last.retries = retry_count(retries);
  cases = {&last};
}

void join_by_dialect(Report& report, Namesakes& cases) {
  switch (report.suites[cases.front()->suite].repeats) {
    case Repeats::pytest_attempts:
      drop_teardown_errors(report, cases);
      return join_attempts(report, cases, true);
    case Repeats::immediate_retries:
      if (cases.back() - cases.front() >= std::ssize(cases)) return;
      [[fallthrough]];
    case Repeats::retries_after_failures:
      if (is_numbered_row(cases.front()) ||
          !std::all_of(cases.begin(), cases.end() - 1, has_failed))
        return;
      return join_attempts(report, cases, false);
    case Repeats::executions:
    case Repeats::repeated_suites: return join_attempts(report, cases, false);
    case Repeats::one_error:
      if (has_failed(cases.front())) cases.resize(1);
      return;
    case Repeats::different_tests:
    case Repeats::different_tests_in_order: return;
  }
}

/// Whether cases of one name are failed attempts and then a pass, given that the step succeeded.
bool ends_in_retry(const Report& report, const Namesakes& cases) {
  if (cases.back()->outcome != Outcome::passed) return false;
  // Where a whole class is retried, a test can pass before it fails.
  const bool may_pass_first =
      report.suites[cases.front()->suite].repeats == Repeats::retries_after_failures &&
      !is_numbered_row(cases.front());
  return may_pass_first ? std::ranges::any_of(cases, has_failed)
                        : std::all_of(cases.begin(), cases.end() - 1, has_failed);
}

/// Joins the cases that are attempts of one test: those with the same suite, file and row.
Namesakes join_retries(Report& report, const Namesakes& cases, bool step_succeeded) {
  std::map<std::tuple<std::uint32_t, std::string_view, std::string_view, std::string_view>,
           Namesakes>
      by_place;
  // In any dialect, if the step succeeded then its failures must have passed on a retry.
  const bool made_good = step_succeeded && ends_in_retry(report, cases);
  for (Case* test : cases) {
    const Suite& suite = report.suites[test->suite];
    const bool in_any_element = suite.repeats == Repeats::repeated_suites || made_good;
    const std::uint32_t element = in_any_element ? 0 : test->suite + 1;
    by_place[{element, suite.name, test->file, test->row}].push_back(test);
  }
  Namesakes tests;
  for (auto& [place, attempts] : by_place) {
    if (attempts.size() > 1) join_by_dialect(report, attempts);
    if (attempts.size() > 1 && made_good) join_attempts(report, attempts, false);
    tests.insert(tests.end(), attempts.begin(), attempts.end());
  }
  std::ranges::sort(tests);
  return tests;
}

/// Strips the common prefix from absolute paths, since it differs between machines.
void drop_shared_folders(std::vector<std::string>& paths) {
  std::string_view shared = paths.front();
  if (!shared.starts_with('/') && shared.find(":/") != 1) return;
  for (const std::string& path : paths) {
    shared = {shared.begin(), std::ranges::mismatch(shared, path).in1};
  }
  const std::size_t length = shared.rfind('/') + 1;
  for (std::string& path : paths) path.erase(0, length);
}

/// One label per case, or none if the labels are all equal or would change in the next run.
template <class TextOf>
std::vector<std::string> telling_labels(const Namesakes& tests, TextOf text_of) {
  static const RE2 time_or_address{R"(\d{8}|\d\d:\d\d:\d\d|0x[0-9a-f]{6})"};
  auto labels =
      transformed(tests, [&](const Case* test) { return replace_all(text_of(*test), "\\", "/"); });
  drop_shared_folders(labels);
  const bool alike = std::ranges::count(labels, labels.front()) == std::ssize(labels);
  const auto changes = [](const std::string& label) {
    return RE2::PartialMatch(label, time_or_address);
  };
  if (alike || std::ranges::any_of(labels, changes)) labels.clear();
  return labels;
}

std::vector<std::string> qualifiers(const Report& report, const Namesakes& tests) {
  auto labels = telling_labels(tests, [](const Case& test) { return test.file; });
  if (labels.empty()) {
    labels =
        telling_labels(tests, [&](const Case& test) { return report.suites[test.suite].name; });
  }
  labels.resize(tests.size());
  const auto rows = telling_labels(tests, [](const Case& test) { return test.row; });
  for (std::size_t index = 0; index < rows.size(); ++index) {
    labels[index].append(labels[index].empty() ? "" : ", ").append(rows[index]);
  }
  return labels;
}

void name_apart(const Report& report, Namesakes& tests, TestIds& ids) {
  const std::uint32_t suite = tests.front()->suite;
  if (report.suites[suite].repeats != Repeats::different_tests_in_order ||
      tests.back()->suite != suite) {
    // Sort by outcome before numbering. Otherwise a failing and a passing test that swap places
    // would both look flaky.
    std::ranges::stable_sort(tests, {}, [](const Case* test) {
      return std::tuple{!has_failed(test), test->retries == 0, test->outcome};
    });
  }
  const std::vector<std::string> labels = qualifiers(report, tests);
  std::map<std::string_view, std::size_t> counts;
  for (std::size_t index = 0; index < tests.size(); ++index) {
    Case& test = *tests[index];
    const std::string_view own = test.name.empty() ? "unknown" : test.name;
    const std::string name =
        labels[index].empty() ? std::string{own} : qualified(own, labels[index]);
    std::size_t& count = counts[labels[index]];
    if (labels[index].empty() && count == 0) {
      count = 1;
      continue;
    }
    do {
      ++count;
      test.id = ids.find(test.classname,
                         count == 1 ? name : qualified(name, "#" + std::to_string(count)));
    } while (!ids.claim(test.id));
  }
}

}  // namespace

bool TestIds::Entry::is(std::string_view classname, std::string_view name) const {
  return name_offset == (classname.empty() ? 0 : classname.size() + 2) &&
         id.substr(name_offset) == name && id.starts_with(classname);
}

TestIds::Number TestIds::find(std::string_view classname, std::string_view name) {
  if (entries_.empty()) return look_up(classname, name);
  const Number guess = entries_[last_].successor;
  if (entries_[guess].is(classname, name)) return last_ = guess;
  const Number found = look_up(classname, name);
  entries_[last_].successor = found;
  return last_ = found;
}

std::uint32_t TestIds::spell(std::string_view classname, std::string_view name) {
  scratch_.clear();
  append_id_part(scratch_, classname);
  if (!scratch_.empty()) scratch_ += "::";
  const auto offset = static_cast<std::uint32_t>(scratch_.size());
  append_id_part(scratch_, name);
  if (scratch_.size() == offset) scratch_ += "unknown";
  return offset;
}

/// Numbers the rows whose names become equal once masked, so they do not look like attempts.
std::uint32_t TestIds::spell_without_secrets(std::string_view classname, std::string_view name) {
  const SecretMasker& secrets = known_secrets();
  const std::string masked_class = secrets.mask_name(classname);
  const std::string masked_name = secrets.mask_name(name);
  const std::uint32_t offset = spell(masked_class, masked_name);
  if (masked_class == classname && masked_name == name) return offset;
  auto& rows = masked_rows_[scratch_];
  const auto row =
      rows.try_emplace(std::string{classname}.append(name), rows.size() + 1).first->second;
  if (row > 1) scratch_ = qualified(scratch_, "#" + std::to_string(row));
  return offset;
}

TestIds::Number TestIds::look_up(std::string_view classname, std::string_view name) {
  std::uint32_t offset = spell(classname, name);
  // A known id holds no secret, so each name is scanned for secrets only once.
  auto known = numbers_.find(scratch_);
  if (known == numbers_.end() && !known_secrets().empty()) {
    offset = spell_without_secrets(classname, name);
    known = numbers_.find(scratch_);
  }
  if (contains(scratch_, "\uFFFD") && (!utf8::is_valid(classname.begin(), classname.end()) ||
                                       !utf8::is_valid(name.begin(), name.end()))) {
    ++garbled_;
  }

  if (known != numbers_.end()) {
    Entry& entry = entries_[known->second];
    entry.name_offset = std::max(entry.name_offset, offset);
    return known->second;
  }
  const auto number = static_cast<Number>(entries_.size());
  entries_.push_back({.id = texts_.emplace_back(scratch_), .name_offset = offset});
  numbers_.emplace(entries_.back().id, number);
  return number;
}

bool TestIds::claim(Number number) {
  return std::exchange(entries_[number].claimed_in, round_) != round_;
}

void identify(Report& report, TestIds& ids, bool step_succeeded) {
  if (step_succeeded) add_passes_of_retried_hooks(report);
  ids.release_all();
  const std::size_t garbled_before = ids.garbled();
  std::map<TestIds::Number, Namesakes> repeated;
  for (Case& test : report.cases) {
    test.id = ids.find(test.classname, test.name);
    if (!ids.claim(test.id)) repeated.try_emplace(test.id);
  }
  report.garbled_names = ids.garbled() != garbled_before;
  if (repeated.empty()) return;

  // Keep the report's order, since id numbers depend on which reports were read earlier.
  std::vector<Namesakes*> groups;
  for (Case& test : report.cases) {
    const auto group = repeated.find(test.id);
    if (group == repeated.end()) continue;
    if (group->second.empty()) groups.push_back(&group->second);
    group->second.push_back(&test);
  }
  std::vector<bool> joined(report.cases.size());
  const auto position = [&](const Case* test) {
    return static_cast<std::size_t>(test - report.cases.data());
  };
  for (const Namesakes* cases : groups) {
    for (const Case* test : *cases) joined[position(test)] = true;
    Namesakes tests = join_retries(report, *cases, step_succeeded);
    for (const Case* test : tests) joined[position(test)] = false;
    if (tests.size() > 1) name_apart(report, tests, ids);
  }
  std::size_t kept = 0;
  for (std::size_t index = 0; index < joined.size(); ++index) {
    if (!joined[index]) report.cases[kept++] = report.cases[index];
  }
  report.cases.resize(kept);
}

}  // namespace flaky::reports
