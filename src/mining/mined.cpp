#include "mining/mined.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <functional>
#include <tuple>

#include "diagnose/causes.hpp"
#include "support/text.hpp"

namespace flaky::mining {
namespace {

constexpr std::size_t kMaxNamedTests = 10;
constexpr std::size_t kLongestTestName = 300;

/// Whether a qualified name such as `CartTest.adds` or `x.py::test_y` names a test, and not a file
/// such as `a/b_test.go`.
bool names_a_test(std::string_view run) {
  static const RE2 file{
      R"(\.(py|go|java|kt|scala|rb|rs|[cm]?[jt]sx?|cs|cc|cpp|php|xml|json|log|txt|ya?ml)$)"};
  static const RE2 word{R"((\w+))"};
  if (RE2::PartialMatch(run, file)) return false;
  if (contains(run, "tests::") || contains(run, ".py::")) return true;
  re2::StringPiece rest{run};
  for (std::string part; RE2::FindAndConsume(&rest, word, &part);) {
    // Before a slash it is a folder, unless it is a Go test with a subtest.
    if (is_test_name(part) && (!rest.starts_with("/") || part.starts_with("Test"))) return true;
  }
  return false;
}

/// Keeps the fuller of two spellings of one test.
void add_test_name(std::vector<std::string>& names, const std::string& name) {
  const auto spells = [](std::string_view fuller, std::string_view shorter) {
    const std::size_t extra = fuller.size() - shorter.size();
    return fuller.ends_with(shorter) &&
           (extra == 0 || contains(":.#/", fuller.substr(extra - 1, 1)));
  };
  const auto bare = [](std::string_view full) { return full.substr(0, full.find('[')); };
  for (std::string& known : names) {
    if (spells(known, name) || spells(bare(known), name)) return;
    if (spells(name, known) || spells(bare(name), known)) {
      known = name;
      return;
    }
  }
  if (name.size() <= kLongestTestName) names.push_back(name);
}

/// The issues of its own repository that a pull request says it closes.
std::vector<std::int64_t> issues_closed_by(const Report& pull) {
  static const RE2 closing{
      R"((?i)\b(?:clos(?:e[sd]?)|fix(?:e[sd])?|resolve[sd]?):?\s+(?:issue\s+)?)"
      R"((?:(?:https?://[^/\s]+/)?([\w.-]+/[\w.-]+?)(?:/issues/|#)|#)(\d+)\b)"};
  const std::string text = pull.title + "\n" + prose_of(pull.body);
  re2::StringPiece rest{text};
  std::vector<std::int64_t> numbers;
  std::string repository;
  for (std::int64_t number = 0; RE2::FindAndConsume(&rest, closing, &repository, &number);) {
    if (repository.empty() || contains(lowercase(pull.url), "/" + lowercase(repository) + "/")) {
      numbers.push_back(number);
    }
  }
  return numbers;
}

std::int64_t fix_named_in_comments(const Report& issue) {
  static const RE2 fixed{R"((?i)\b(?:fixed|resolved|closed) (?:by|in|with|via) (?:PR )?#(\d+))"};
  std::int64_t number = 0;
  for (const std::string& comment : issue.comments) RE2::PartialMatch(comment, fixed, &number);
  return number;
}

}  // namespace

std::string whole_text(const Report& report) {
  std::string text = report.title + "\n\n" + prose_of(report.body);
  for (const std::string& comment : report.comments) text += "\n\n" + prose_of(comment);
  return text;
}

std::vector<std::string> named_tests(const Report& report) {
  static const RE2 mention{
      R"re(https?://\S+|(?:\b(?:it|test)\(|\b(?i:test|spec):? )["“]([^"”\n]{8,200})["”]|)re"
      R"re(\b(?:it|test)\('([^'\n]{3,200})'|)re"
      R"re((\w+(?:(?:::|[./#-])\w+)*(?:\[[^\]\s]*\])?))re"};
  static const RE2 hint{R"([Tt]est|_spec|[a-z]IT\b|\bit\(|[Ss]pec:? ["“])"};
  const std::string text = whole_text(report);
  std::vector<std::string> names;
  for (const std::string_view line : split(text, '\n')) {
    re2::StringPiece rest{line};
    if (!RE2::PartialMatch(rest, hint)) continue;
    std::string title;
    std::string call_title;
    std::string run;
    while (names.size() < kMaxNamedTests &&
           RE2::FindAndConsume(&rest, mention, &title, &call_title, &run)) {
      if (!title.empty() || !call_title.empty()) add_test_name(names, title + call_title);
      if (run.size() > 6 && names_a_test(run)) add_test_name(names, run);
    }
  }
  return names;
}

std::map<std::int64_t, std::int64_t> fixing_pull_requests(std::span<const Report> reports) {
  std::map<std::int64_t, std::int64_t> fixes;
  // A merged pull request beats an open one. After that, the later one wins.
  std::map<std::int64_t, std::pair<bool, std::int64_t>> claims;
  for (const Report& pull : reports) {
    if (!pull.pull_request || pull.abandoned) continue;
    fixes[pull.number] = pull.number;
    for (const std::int64_t issue : issues_closed_by(pull)) {
      claims[issue] = std::max(claims[issue], std::pair{!pull.open, pull.number});
    }
  }
  for (const Report& issue : reports) {
    if (issue.pull_request) continue;
    const auto claim = claims.find(issue.number);
    std::int64_t fix = issue.closed_by;
    if (fix == 0) fix = claim != claims.end() ? claim->second.second : fix_named_in_comments(issue);
    if (fix != 0) fixes[issue.number] = fix;
  }
  return fixes;
}

std::vector<Mined> rank_reports(std::span<const Report> reports, const MiningSettings& settings) {
  const Answers answers = with_labelled(settings.feedback, reports, settings.labels);
  const std::vector<Rating> ratings = rate_reports(reports, answers, settings.embed);
  // Among equals, the newest comes first.
  std::vector<std::tuple<float, std::int64_t, std::size_t>> order;
  order.reserve(reports.size());
  for (const Rating& rating : ratings) {
    order.emplace_back(rating.score, reports[order.size()].number, order.size());
  }
  std::ranges::sort(order, std::greater{});

  std::vector<Mined> ranked;
  ranked.reserve(reports.size());
  for (const auto& [score, number, index] : order) {
    Mined& mined = ranked.emplace_back(Mined{.report = &reports[index],
                                             .score = score,
                                             .flaky = score >= settings.threshold,
                                             .signs = ratings[index].signs});
    if (const auto answer = answers.find(number); answer != answers.end()) {
      mined.flaky = answer->second;
      mined.basis = settings.feedback.contains(number) ? ReportBasis::feedback : ReportBasis::label;
    }
  }
  return ranked;
}

void add_particulars(std::span<Mined> ranked, std::span<const Report> reports) {
  const auto fixes = fixing_pull_requests(reports);
  for (Mined& mined : ranked) {
    const auto fix = fixes.find(mined.report->number);
    if (fix != fixes.end()) mined.fixed_by = fix->second;
    if (!mined.flaky) continue;
    mined.cause = diagnose::cause_of_text(whole_text(*mined.report));
    mined.tests = named_tests(*mined.report);
  }
}

std::vector<MinedReport> results_of(std::span<const Mined> ranked) {
  std::vector<MinedReport> results;
  results.reserve(ranked.size());
  for (const Mined& mined : ranked) {
    results.push_back({.number = mined.report->number,
                       .title = mined.report->title,
                       .url = mined.report->url,
                       .pull_request = mined.report->pull_request,
                       .score = mined.score,
                       .flaky = mined.flaky,
                       .basis = mined.basis,
                       .signs = describe_signs(mined.signs),
                       .fixed_by = mined.fixed_by,
                       .cause = mined.cause,
                       .tests = mined.tests});
  }
  return results;
}

}  // namespace flaky::mining
