#include "render/page_repository.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "render/phrases.hpp"
#include "support/timestamps.hpp"

namespace flaky::render {
namespace {

constexpr std::size_t kMaxRuns = 5000;
constexpr std::size_t kMaxSignatures = 5;
constexpr std::size_t kTraceBytes = 1500;

std::string date_of(const RunInfo& run) {
  return run.started_at == Timestamp{} ? "" : format_date(run.started_at);
}

/// As whole thousandths of a minute, which are short to write.
std::int64_t thousandths(double minutes) { return std::llround(minutes * 1000); }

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

/// The rate over the same period as the costs, which the page shows beside it.
json::object rate_data(const FailureRate& recent, const FailureRate& overall,
                       const Findings& findings) {
  return {{"value", recent.value()},
          {"low", recent.low},
          {"high", recent.high},
          {"percent", recent.executions > 0 ? percent(recent.value()) : ""},
          {"text", describe(recent, overall, period_of(findings))}};
}

json::object cause_data(const Diagnosis& diagnosis) {
  const auto evidence = [](const CauseEvidence& item) {
    const std::size_t quoted = item.text.ends_with(item.quoted) ? item.quoted.size() : 0;
    return json::object{{"text", excerpt(item.text.substr(0, item.text.size() - quoted))},
                        {"code", quoted > 0 ? excerpt(item.quoted) : ""},
                        {"place", place_of(item.file, item.line)}};
  };
  return {{"heading", cause_heading(diagnosis.basis())},
          {"evidence", json_list(diagnosis.evidence, evidence)},
          {"advice", clean_text(diagnosis.advice)},
          {"diff", clean_text(diagnosis.suggested_diff)}};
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

}  // namespace

RepositoryData::RepositoryData(const Findings& findings, std::size_t healthy_cells)
    : findings_{findings},
      history_{findings.history},
      counted_runs_{history_.runs_since(findings.judgement.since)},
      shown_runs_{counted_runs_.last(std::min(counted_runs_.size(), kMaxRuns))},
      first_shown_{history_.runs.size() - shown_runs_.size()} {
  std::size_t room = healthy_cells / std::max<std::size_t>(shown_runs_.size(), 1);
  for (const Verdict& verdict : findings.judgement.verdicts) {
    // Skip a healthy test with no notes, which would wrongly be shown as having no owner.
    if (verdict.status == Status::healthy && (room == 0 || !findings.notes.contains(verdict.test)))
      continue;
    room -= verdict.status == Status::healthy ? 1 : 0;
    rows_[verdict.test].letters.assign(shown_runs_.size(), 'P');
  }
  fill_rows();
  number_flaky_runs();
}

void RepositoryData::fill_rows() {
  std::vector<Row*> row_of(history_.tests.size());
  std::vector<TestIndex> tests;
  for (auto& [test, row] : rows_) {
    row_of[test] = &row;
    tests.push_back(test);
  }
  const TestSet shown = TestSet::of(tests);
  for (std::size_t column = 0; column < shown_runs_.size(); ++column) {
    const Run& run = shown_runs_[column];
    shown.without(run.ran).for_each([&](TestIndex test) {
      row_of[test]->letters[column] = run.skipped.contains(test) ? 'S' : 'A';
    });
    for (const Incident& incident : run.incidents) {
      Row* row = row_of[incident.test];
      if (row == nullptr) continue;
      row->letters[column] = incident.outcome == Outcome::failed ? 'X' : 'R';
      ++row->errors[row->latest_error = incident.signature];
      if (incident.outcome == Outcome::failed) row->latest_failure = incident.signature;
    }
  }
  for (const Verdict& verdict : findings_.judgement.verdicts) {
    Row* row = row_of[verdict.test];
    for (const RunIndex run : verdict.flaked_in) {
      if (row != nullptr && run >= first_shown_ && row->letters[run - first_shown_] == 'X')
        row->letters[run - first_shown_] = 'F';
    }
  }
}

void RepositoryData::number_flaky_runs() {
  const std::size_t first = history_.runs.size() - counted_runs_.size();
  for (const Verdict& verdict : findings_.judgement.verdicts) {
    for (const RunIndex run : verdict.flaked_in) {
      if (run >= first && !history_.runs[run].info.is_provoked()) flaky_runs_.try_emplace(run);
    }
  }
  std::size_t number = 0;
  for (auto& [run, position] : flaky_runs_) position = number++;
}

json::array RepositoryData::days() const {
  std::map<std::pair<std::string, std::string_view>, std::uint32_t> counts;
  for (const Run& run : counted_runs_) {
    if (!run.info.is_provoked() && run.info.started_at != Timestamp{})
      ++counts[{date_of(run.info), run.info.variant}];
  }
  return json_list(counts, [](const auto& day) {
    return json::array{day.first.first, clean_line(day.first.second), day.second};
  });
}

json::array RepositoryData::flaky_runs() const {
  return json_list(flaky_runs_, [&](const auto& entry) {
    const Run& run = history_.runs[entry.first];
    const RunPrice& price = findings_.judgement.prices[entry.first];
    const bool in_period = run.info.started_at >= findings_.judgement.period_start();
    return json::array{date_of(run.info), clean_line(run.info.variant),
                       !in_period         ? ""
                       : price.kept_green ? "saved"
                                          : "cost",
                       price.pull_request,
                       thousandths(price.kept_green ? run.seconds / 60.0 : price.rerun_minutes)};
  });
}

json::object RepositoryData::whole() const {
  return {{"name", clean_line(findings_.repository)},
          {"runCount", counted_runs_.size()},
          {"testCount", history_.tests.size()},
          {"runs", json_list(shown_runs_, run_data)},
          {"days", days()},
          {"flakyRuns", flaky_runs()}};
}

json::array RepositoryData::flakes_of(const Verdict& verdict) const {
  json::array flakes;
  for (const RunIndex run : verdict.flaked_in) {
    const auto found = flaky_runs_.find(run);
    if (found == flaky_runs_.end()) continue;
    const bool failed = !std::ranges::binary_search(verdict.retried_in, run);
    flakes.emplace_back(2 * found->second + (failed ? 1 : 0));
  }
  return flakes;
}

/// The commonest errors that the test flakes with or, if it never flaked, fails with. Always
/// includes the errors of its last failure and its last incident, however rare.
std::vector<SignatureCount> RepositoryData::errors_of(const Verdict& verdict) const {
  const Row& row = rows_.at(verdict.test);
  std::vector<SignatureCount> errors = verdict.signatures;
  if (errors.empty()) {
    for (const auto& [signature, count] : row.errors) errors.push_back({signature, count});
  }
  // Ties go by text, since the numbers of signatures depend on which thread read which run.
  std::ranges::sort(errors, [&](const SignatureCount& a, const SignatureCount& b) {
    return std::tie(b.count, history_.signatures[a.signature]) <
           std::tie(a.count, history_.signatures[b.signature]);
  });
  errors.resize(std::min(errors.size(), kMaxSignatures));
  for (const SignatureIndex latest : {row.latest_failure, row.latest_error}) {
    if (latest != kNoSignature &&
        std::ranges::count(errors, latest, &SignatureCount::signature) == 0)
      errors.push_back({latest, row.errors.at(latest)});
  }
  return errors;
}

/// The variants in which the test has its status. For a healthy test, all in which it appears.
json::array RepositoryData::variants_of(const Verdict& verdict) const {
  if (verdict.status != Status::healthy) return json_list(verdict.variants, clean_line);
  const std::string& letters = rows_.at(verdict.test).letters;
  std::set<std::string_view> variants;
  for (std::size_t column = 0; column < letters.size(); ++column) {
    if (letters[column] != 'A') variants.insert(shown_runs_[column].info.variant);
  }
  return json_list(variants, clean_line);
}

json::object RepositoryData::reason_data(const Reason& reason) const {
  json::array runs;
  for (const RunIndex run : reason.runs) {
    if (run >= first_shown_) runs.emplace_back(run - first_shown_);
  }
  return {{"text", describe(reason)}, {"runs", std::move(runs)}};
}

json::object RepositoryData::signature_data(TestIndex test, SignatureCount seen,
                                            bool is_commonest) const {
  const Row& row = rows_.at(test);
  const bool is_last = seen.signature == row.latest_failure;
  const auto sample = history_.samples.find({test, seen.signature});
  const bool traced = (is_commonest || is_last) && sample != history_.samples.end();
  return {{"count", seen.count},
          {"last", is_last},
          {"message", excerpt(error_label(history_.message_of(test, seen.signature)))},
          {"trace", traced ? excerpt(sample->second.trace, kTraceBytes) : ""}};
}

json::object RepositoryData::test_data(const Verdict& verdict) const {
  const Test& test = history_.tests[verdict.test];
  const TestNotes& notes = findings_.notes_of(verdict.test);
  const std::vector<SignatureCount> errors = errors_of(verdict);
  const auto report = [](const LinkedReport& item) {
    return link_data({fmt::format("#{} {}", item.number, item.link.title), item.link.url});
  };
  json::object data{
      {"id", test.id},
      {"name", test.name()},
      {"group", test.classname()},
      {"status", name_of(verdict.status)},
      {"unmerged", verdict.unmerged},
      {"where", clean_line(describe_variants(verdict))},
      {"place", place_of(notes.file, notes.line)},
      {"quarantine", clean_line(notes.quarantine)},
      {"cause", notes.diagnosis ? clean_line(notes.diagnosis->cause) : ""},
      {"command", clean_line(notes.command)},
      {"reproduced", notes.reproduction && notes.reproduction->command == notes.command},
      {"outcomes", run_lengths(rows_.at(verdict.test).letters)},
      {"signatureCount",
       std::max(rows_.at(verdict.test).errors.size(), verdict.signatures.size())}};
  data["rate"] = verdict.flaked_in.empty()
                     ? json::value{}
                     : json::value(rate_data(verdict.recent_rate, verdict.rate, findings_));
  data["variantRates"] = json_list(verdict.variant_rates, [&](const VariantRate& one) {
    return json::object{{"variant", clean_line(one.variant)},
                        {"rate", rate_data(one.recent_rate, one.rate, findings_)}};
  });
  data["flakes"] = flakes_of(verdict);
  data["variants"] = variants_of(verdict);
  data["owners"] = json_list(notes.owners, clean_line);
  data["reports"] = json_list(notes.reports, report);
  data["diagnosis"] = notes.diagnosis ? json::value(cause_data(*notes.diagnosis)) : json::value{};
  data["reasons"] =
      json_list(verdict.reasons, [&](const Reason& item) { return reason_data(item); });
  const auto error = [&](SignatureCount seen) {
    return signature_data(verdict.test, seen, seen.signature == errors.front().signature);
  };
  data["signatures"] = json_list(errors, error);
  return data;
}

}  // namespace flaky::render
