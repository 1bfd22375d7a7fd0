#include "render/page_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <span>

#include "render/objections.hpp"
#include "render/phrases.hpp"
#include "render/trend.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::render {
namespace page {
namespace {

constexpr std::size_t kMaxRuns = 5000;
/// A few outages make most of a large suite flip. This bounds healthy tests times runs.
constexpr std::size_t kMaxHealthyCells = 1'000'000;
constexpr std::size_t kMaxSignatures = 5;
constexpr std::size_t kMaxListed = 200;
constexpr std::size_t kMessageBytes = 800;
constexpr std::size_t kTraceBytes = 1500;

/// The first `limit` items, each as `convert` gives it.
template <class Items, class Convert>
json::array list_of(const Items& items, const Convert& convert,
                    std::size_t limit = std::numeric_limits<std::size_t>::max()) {
  json::array list;
  for (const auto& item : items) {
    if (list.size() == limit) break;
    list.emplace_back(convert(item));
  }
  return list;
}

std::string excerpt(std::string_view text, std::size_t max_bytes) {
  return truncate(clean_text(text), max_bytes);
}

std::string web_address(std::string_view url) {
  return url.starts_with("https://") || url.starts_with("http://") ? clean_line(url) : "";
}

json::object link_data(const Link& link) {
  return {{"title", clean_line(link.title)}, {"url", web_address(link.url)}};
}

std::string place_of(std::string_view file, unsigned line) {
  return clean_line(file) + (line > 0 && !file.empty() ? fmt::format(":{}", line) : "");
}

json::object run_data(const Run& run) {
  const RunInfo& info = run.info;
  const bool timed = info.time_source != TimeSource::name_order;
  return {
      {"label", clean_line(run_label(info))},
      {"time", timed ? format_timestamp(info.started_at) : ""},
      {"variant", clean_line(info.variant)},
      {"branch", clean_line(info.pull_request ? fmt::format("pull request #{}", *info.pull_request)
                                              : info.branch)},
      {"url", web_address(info.url)}};
}

json::object cause_data(const Diagnosis& diagnosis,
                        const std::optional<Reproduction>& reproduction) {
  const auto evidence = [](const CauseEvidence& item) {
    return json::object{{"text", excerpt(item.text, kMessageBytes)},
                        {"place", place_of(item.file, item.line)}};
  };
  return {{"evidence", list_of(diagnosis.evidence, evidence)},
          {"shown", diagnosis.shown},
          {"command", reproduction ? clean_line(reproduction->command) : ""},
          {"advice", clean_text(diagnosis.advice)},
          {"diff", clean_text(diagnosis.suggested_diff)}};
}

json::object triage_data(const Triage& triage) {
  const auto failure = [](const BlamedFailure& item) {
    return json::object{{"test", clean_line(item.test)},
                        {"variant", clean_line(item.variant)},
                        {"blame", name_of(item.blame)},
                        {"why", describe(item)},
                        {"message", excerpt(item.message, kMessageBytes)}};
  };
  std::vector<std::string> doubts = sentences(triage.doubts);
  for (const std::string& objection : sentences(triage.gate.value_or(GateResult{}).objections)) {
    if (std::ranges::find(doubts, objection) == doubts.end()) doubts.push_back(objection);
  }
  return {{"headline", headline(triage)},
          {"doubts", list_of(doubts, clean_line)},
          {"failureCount", triage.failures.size()},
          {"failures", list_of(triage.failures, failure, kMaxListed)}};
}

/// "PPPF" is "3PF".
std::string run_lengths(std::string_view letters) {
  std::string packed;
  for (std::size_t at = 0; at < letters.size();) {
    const std::size_t end = std::min(letters.find_first_not_of(letters[at], at), letters.size());
    if (end - at > 1) packed += std::to_string(end - at);
    packed += letters[at];
    at = end;
  }
  return packed;
}

class PageData {
 public:
  explicit PageData(const Findings& findings)
      : findings_{findings},
        history_{findings.history},
        first_run_{history_.runs.size() - std::min(history_.runs.size(), kMaxRuns)} {
    std::size_t room = kMaxHealthyCells / std::max<std::size_t>(shown_runs().size(), 1);
    for (const Verdict& verdict : findings.judgement.verdicts) {
      if (verdict.status == Status::healthy && room == 0) continue;
      room -= verdict.status == Status::healthy ? 1 : 0;
      shown_.push_back(&verdict);
    }
  }

  [[nodiscard]] json::value whole() const {
    const Judgement& judgement = findings_.judgement;
    const auto day = [](const TrendDay& item) {
      return json::object{{"date", format_date(item.day)},
                          {"runs", item.runs},
                          {"flakyRuns", item.flaky_runs},
                          {"flakes", item.flakes}};
    };
    const auto group = [&](const FailureGroup& item) {
      return json::object{{"error", error_of(item.signature)},
                          {"tests", item.tests.size()},
                          {"failures", item.failures}};
    };
    const auto warning = [](const Warning& item) {
      return json::string{clean_line(describe(item))};
    };
    json::object data{{"version", FLAKY_VERSION},
                      {"runCount", history_.runs.size()},
                      {"testCount", history_.tests.size()},
                      {"windowDays", findings_.window_days},
                      {"warningCount", findings_.warnings.size()}};
    std::vector<std::string> notices = findings_.notices;
    if (const std::size_t left_out = judgement.verdicts.size() - shown_.size(); left_out > 0) {
      notices.push_back(fmt::format("This page leaves out {}, which the JSON report lists.",
                                    count_of(left_out, "healthy test")));
    }
    data["notices"] = list_of(notices, clean_line);
    data["warnings"] = list_of(findings_.warnings, warning, kMaxListed);
    data["links"] = list_of(findings_.links, link_data);
    data["current"] =
        findings_.current ? json::value(triage_data(*findings_.current)) : json::value{};
    data["trend"] = list_of(daily_trend(findings_), day);
    data["groups"] = list_of(judgement.groups, group, kMaxListed);
    data["runs"] = list_of(shown_runs(), run_data);
    json::array& tests = data["tests"].emplace_array();
    for (const std::string& letters : outcomes()) {
      tests.emplace_back(test_data(*shown_[tests.size()], letters));
    }
    return data;
  }

 private:
  [[nodiscard]] std::span<const Run> shown_runs() const {
    return std::span{history_.runs}.subspan(first_run_);
  }

  [[nodiscard]] std::string error_of(SignatureIndex signature) const {
    return excerpt(error_label(history_.signatures[signature]), kMessageBytes);
  }

  /// For each verdict, a letter for each shown run.
  [[nodiscard]] std::vector<std::string> outcomes() const {
    std::vector<std::string> rows(shown_.size(), std::string(shown_runs().size(), 'P'));
    std::vector<std::string*> row_of(history_.tests.size());
    std::vector<TestIndex> tests;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      row_of[shown_[row]->test] = &rows[row];
      tests.push_back(shown_[row]->test);
    }
    const TestSet shown = TestSet::of(tests);
    for (std::size_t column = 0; column < shown_runs().size(); ++column) {
      const auto mark = [&](TestIndex test, char letter) {
        if (row_of[test] != nullptr) (*row_of[test])[column] = letter;
      };
      const Run& run = shown_runs()[column];
      shown.without(run.ran).for_each(
          [&](TestIndex test) { mark(test, run.skipped.contains(test) ? 'S' : 'A'); });
      for (const Incident& incident : run.incidents) {
        mark(incident.test, incident.outcome == Outcome::failed ? 'X' : 'R');
      }
    }
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (const RunIndex run : shown_[row]->flaked_in) {
        if (run >= first_run_ && rows[row][run - first_run_] == 'X')
          rows[row][run - first_run_] = 'F';
      }
    }
    return rows;
  }

  [[nodiscard]] json::object reason_data(const Reason& reason) const {
    json::array runs;
    for (const RunIndex run : reason.runs) {
      if (run >= first_run_) runs.emplace_back(run - first_run_);
    }
    return {{"text", describe(reason)}, {"runs", std::move(runs)}};
  }

  /// Those it flakes with and, for a broken test, the one it fails with now.
  [[nodiscard]] std::vector<SignatureCount> errors_of(const Verdict& verdict) const {
    std::vector<SignatureCount> errors = verdict.signatures;
    if (verdict.status != Status::broken) return errors;
    std::map<SignatureIndex, std::uint32_t> counts;
    SignatureCount latest;
    for (const Run& run : history_.runs) {
      const Incident* incident = run.incident_of(verdict.test);
      if (incident != nullptr) latest = {incident->signature, ++counts[incident->signature]};
    }
    if (latest.count > 0 &&
        std::ranges::count(errors, latest.signature, &SignatureCount::signature) == 0) {
      errors.push_back(latest);
    }
    return errors;
  }

  [[nodiscard]] json::object signature_data(TestIndex test, SignatureCount seen,
                                            bool with_trace) const {
    const auto sample = history_.samples.find({test, seen.signature});
    const bool traced = with_trace && sample != history_.samples.end();
    return {{"error", error_of(seen.signature)},
            {"count", seen.count},
            {"message", excerpt(history_.message_of(test, seen.signature), kMessageBytes)},
            {"trace", traced ? excerpt(sample->second.trace, kTraceBytes) : ""}};
  }

  [[nodiscard]] json::object test_data(const Verdict& verdict, std::string_view letters) const {
    const Test& test = history_.tests[verdict.test];
    const auto noted = findings_.notes.find(verdict.test);
    const TestNotes notes = noted == findings_.notes.end() ? TestNotes{} : noted->second;
    const FailureRate& rate = verdict.rate;
    const bool flaked = !verdict.flaked_in.empty();
    const std::vector<SignatureCount> errors = errors_of(verdict);
    const auto report = [](const LinkedReport& item) {
      return link_data({fmt::format("#{} {}", item.number, item.link.title), item.link.url});
    };
    json::object data{{"id", test.id},
                      {"name", test.name()},
                      {"group", test.classname()},
                      {"status", name_of(verdict.status)},
                      {"rate", flaked ? rate.value() : 0},
                      {"low", rate.low},
                      {"high", rate.high},
                      {"percent", flaked && rate.executions > 0 ? percent(rate.value()) : ""},
                      {"rateText", flaked ? describe(rate) : ""},
                      {"cost", describe(verdict.cost)},
                      {"where", clean_line(describe_variants(verdict))},
                      {"place", place_of(notes.file, notes.line)},
                      {"quarantine", clean_line(notes.quarantine)},
                      {"cause", notes.diagnosis ? clean_line(notes.diagnosis->cause) : ""},
                      {"outcomes", run_lengths(letters)},
                      {"signatureCount", errors.size()}};
    data["variants"] = list_of(verdict.variants, clean_line);
    data["owners"] = list_of(notes.owners, clean_line);
    data["reports"] = list_of(notes.reports, report);
    data["diagnosis"] = cause_data(notes.diagnosis.value_or(Diagnosis{}), notes.reproduction);
    data["reasons"] =
        list_of(verdict.reasons, [&](const Reason& item) { return reason_data(item); });
    const auto error = [&](SignatureCount seen) {
      return signature_data(verdict.test, seen, seen.signature == errors.front().signature);
    };
    data["signatures"] = list_of(errors, error, kMaxSignatures);
    return data;
  }

  const Findings& findings_;
  const History& history_;
  std::size_t first_run_;
  std::vector<const Verdict*> shown_;
};

}  // namespace
}  // namespace page

json::value page_data(const Findings& findings) { return page::PageData{findings}.whole(); }

}  // namespace flaky::render
