#include "reports/disagreements.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "history/signature.hpp"

namespace flaky::reports {
namespace {

/// Where Bazel, and the Retry extension of Microsoft.Testing.Platform, keep all attempts but the
/// last.
const RE2& earlier_attempts() {
  static const RE2 folder{R"((^|/)(?:test_attempts|Retries/\w+/\d+)/)"};
  return folder;
}

bool is_earlier_attempt(const ReportOutline& report) {
  return RE2::PartialMatch(report.path, earlier_attempts());
}

/// The report's folder. An earlier attempt gets the folder of the final attempt.
std::string folder_of(const ReportOutline& report) {
  std::string path = report.path;
  RE2::Replace(&path, earlier_attempts(), R"(\1)");
  return path.substr(0, path.rfind('/') + 1);
}

/// Whether `path` mentions a re-run, below the folders that it shares with `other`.
bool names_a_rerun(std::string_view path, std::string_view other) {
  static const RE2 word{"(?i)re-?run|retry|attempt"};
  const std::string_view shared{path.begin(), std::ranges::mismatch(path, other).in1};
  path.remove_prefix(shared.rfind('/') + 1);
  return RE2::PartialMatch(path, word);
}

TestSet tests_of(const ReportOutline& report) {
  return TestSet::of(report.passed).united(TestSet::of(report.failed));
}

/// Requires two signs of a re-run, since reports from different packages or systems disagree too.
bool is_rerun_of(const ReportOutline& later, const ReportOutline& earlier, bool holds_only_failures,
                 bool step_succeeded) {
  if (!step_succeeded && !holds_only_failures &&
      !tests_of(later).without(tests_of(earlier)).empty())
    return false;
  if (is_earlier_attempt(later) && !is_earlier_attempt(earlier)) return false;
  const bool is_named_so = is_earlier_attempt(earlier) ? folder_of(later) == folder_of(earlier)
                                                       : names_a_rerun(later.path, earlier.path);
  const bool has_times =
      later.started_at && earlier.started_at && later.started_at != earlier.started_at;
  if (has_times ? later.started_at < earlier.started_at : !is_named_so && !step_succeeded)
    return false;
  const bool is_smaller =
      later.passed.size() + later.failed.size() < earlier.passed.size() + earlier.failed.size();
  const std::initializer_list<bool> signs{folder_of(later) == folder_of(earlier), is_named_so,
                                          holds_only_failures && is_smaller, step_succeeded};
  return std::ranges::count(signs, true) >= 2;
}

}  // namespace

Disagreements find_disagreements(const std::vector<ReportOutline>& reports, bool step_succeeded) {
  struct Places {
    std::vector<std::size_t> failed;
    std::vector<std::size_t> passed;
  };
  std::map<TestIndex, Places> failures;
  for (std::size_t at = 0; at < reports.size(); ++at) {
    for (const TestIndex test : reports[at].failed) failures[test].failed.push_back(at);
  }
  if (failures.empty() || reports.size() < 2) return {};
  std::vector<bool> holds_only_failures(reports.size(), true);
  for (std::size_t at = 0; at < reports.size(); ++at) {
    for (const TestIndex test : reports[at].passed) {
      if (const auto found = failures.find(test); found != failures.end()) {
        found->second.passed.push_back(at);
      } else {
        holds_only_failures[at] = false;
      }
    }
  }
  std::map<std::pair<std::size_t, std::size_t>, bool> compared;
  const auto is_rerun = [&](std::size_t later, std::size_t earlier) {
    const auto [known, added] = compared.try_emplace({later, earlier});
    if (added) {
      known->second =
          is_rerun_of(reports[later], reports[earlier], holds_only_failures[later], step_succeeded);
    }
    return known->second;
  };
  Disagreements found;
  for (const auto& entry : failures) {
    const Places& places = entry.second;
    const auto was_made_good = [&](std::size_t earlier) {
      return std::ranges::any_of(places.passed,
                                 [&](std::size_t later) { return is_rerun(later, earlier); });
    };
    if (std::ranges::all_of(places.failed, was_made_good)) {
      found.retried.push_back(entry.first);
    } else if (!places.passed.empty()) {
      ++found.unexplained;
    }
  }
  return found;
}

void JointError::add(const Incident& incident, const std::vector<std::string>& signatures) {
  if (incident.outcome == Outcome::failed) errors_.insert(signatures[incident.signature]);
}

std::optional<std::string> JointError::signature() const {
  if (errors_.size() < 2) return std::nullopt;
  return history::joint_signature(errors_);
}

void join_errors(std::vector<History>& parts) {
  std::map<std::pair<std::string_view, std::string_view>, JointError> errors;
  const auto error_of = [&](const History& part, const Incident& incident) -> JointError& {
    return errors[{part.runs.back().info.variant, part.tests[incident.test].id}];
  };
  for (const History& part : parts) {
    for (const Incident& one : part.runs.back().incidents) {
      error_of(part, one).add(one, part.signatures);
    }
  }
  for (History& part : parts) {
    std::vector<std::string>& table = part.signatures;
    for (Incident& one : part.runs.back().incidents) {
      const auto joint = error_of(part, one).signature();
      if (!joint || one.outcome != Outcome::failed) continue;
      one.signature = static_cast<SignatureIndex>(std::ranges::find(table, *joint) - table.begin());
      if (one.signature == table.size()) table.push_back(*joint);
    }
  }
}

}  // namespace flaky::reports
