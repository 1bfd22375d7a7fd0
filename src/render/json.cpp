#include "render/json.hpp"

#include <map>

#include "render/blame_words.hpp"
#include "render/experiments.hpp"
#include "render/json_writer.hpp"
#include "render/objections.hpp"
#include "render/totals.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::render {
namespace {

void write_run(JsonWriter& out, const RunInfo& run) {
  out.open('{').member("id", run.id).member("attempt", run.attempt).member("variant", run.variant);
  if (run.time_source != TimeSource::name_order)
    out.member("started_at", format_timestamp(run.started_at));
  if (!run.commit.empty()) out.member("commit", run.commit);
  if (run.pull_request) out.member("pull_request", *run.pull_request);
  if (!run.url.empty()) out.member("url", run.url);
  out.close('}');
}

void write_rate(JsonWriter& out, const FailureRate& rate, std::string_view key = "rate") {
  out.key(key).open('{').member("failures", rate.failures).member("executions", rate.executions);
  out.member("value", rate.value()).member("low", rate.low).member("high", rate.high).close('}');
}

void write_place(JsonWriter& out, const std::string& file, std::uint32_t line) {
  if (!file.empty()) out.member("file", file);
  if (!file.empty() && line != 0) out.member("line", line);
}

void write_diagnosis(JsonWriter& out, const Diagnosis& diagnosis) {
  out.member("cause", diagnosis.cause).key("diagnosis").open('{');
  out.member("basis", name_of(diagnosis.basis())).key("evidence").open('[');
  for (const CauseEvidence& evidence : diagnosis.evidence) {
    out.open('{').member("kind", evidence.kind).member("text", evidence.text);
    write_place(out, evidence.file, evidence.line);
    out.close('}');
  }
  out.close(']').member("advice", diagnosis.advice);
  if (!diagnosis.suggested_diff.empty()) out.member("suggested_diff", diagnosis.suggested_diff);
  out.close('}');
}

void write_notes(JsonWriter& out, const TestNotes& notes) {
  write_place(out, notes.file, notes.line);
  if (!notes.owners.empty()) out.member("owners", notes.owners);
  if (!notes.quarantine.empty()) out.member("quarantine", notes.quarantine);
  if (notes.diagnosis) write_diagnosis(out, *notes.diagnosis);
  if (!notes.command.empty()) out.member("command", notes.command);
  if (notes.reproduction) {
    out.member("condition", condition_of(*notes.reproduction));
    out.key("reproduction").raw(json::serialize(reproduction_json(*notes.reproduction)));
  }
  if (notes.reports.empty()) return;
  out.key("reports").open('[');
  for (const LinkedReport& report : notes.reports) {
    out.open('{')
        .member("number", report.number)
        .member("title", report.link.title)
        .member("url", report.link.url)
        .close('}');
  }
  out.close(']');
}

void write_attempts(JsonWriter& out, std::string_view key, const std::vector<Attempt>& attempts) {
  out.key(key).open('[');
  for (const Attempt& attempt : attempts) {
    out.open('{').member("scope", name_of(attempt.scope));
    out.member("outcome", name_of(attempt.passed ? Outcome::passed : Outcome::failed));
    if (!attempt.passed) out.member("message", attempt.message);
    out.close('}');
  }
  out.close(']');
}

void write_failure(JsonWriter& out, const JudgedFailure& failure) {
  out.open('{').member("id", failure.test).member("blame", name_of(failure.blame()));
  out.member("ground", name_of(failure.verdict.ground)).member("variant", failure.variant);
  out.member("signature", failure.signature).member("message", failure.message);
  out.member("quarantined", failure.notes.quarantined);
  if (failure.excused) out.member("excused", *failure.excused);
  if (!failure.notes.command.empty()) out.member("command", failure.notes.command);
  write_place(out, failure.notes.file, failure.notes.line);
  if (failure.history.rate.executions > 0) write_rate(out, failure.history.rate);
  if (!failure.notes.cause.empty()) out.member("cause", failure.notes.cause);
  if (!failure.attempts.log.empty()) {
    out.member("attempts", failure.attempts.log.size());
    write_attempts(out, "attempt_log", failure.attempts.log);
    write_attempts(out, "base_attempt_log", failure.attempts.on_base);
  }
  out.member("explanation", describe(failure)).member("cannot_tell", failure.verdict.cannot_tell());
  out.key("evidence").open('[');
  for (const RunInfo& run : failure.verdict.runs) write_run(out, run);
  out.close(']').close('}');
}

class FindingsWriter {
 public:
  FindingsWriter(const Findings& findings, JsonWriter& out, bool one_of_several = false)
      : findings_{findings}, out_{out}, one_of_several_{one_of_several} {}

  void write_test(const Verdict& verdict) {
    out_.open('{')
        .member("id", findings_.history.tests[verdict.test].id)
        .member("status", name_of(verdict.status));
    write_repository();
    if (verdict.unmerged) out_.member("unmerged", true);
    out_.member("violation", verdict.violation).member("flips", verdict.window.flips);
    out_.key("pattern").plain(verdict.window.pattern);
    std::vector<std::string> named = verdict.variants;
    std::erase(named, "");
    out_.member("variants", named).member("confined", verdict.confined).key("reasons").open('[');
    for (const Reason& reason : verdict.reasons) write_reason(reason);
    out_.close(']');
    write_rate(out_, verdict.rate);
    if (verdict.recent_rate.executions > 0) write_rate(out_, verdict.recent_rate, "recent_rate");
    // Keep healthy tests short: after a few outages, most of a suite is listed.
    if (verdict.status != Status::healthy) write_story(verdict);
    if (const auto notes = findings_.notes.find(verdict.test); notes != findings_.notes.end())
      write_notes(out_, notes->second);
    out_.close('}');
  }

  void write_run_at(RunIndex run) {
    const auto [known, added] = runs_.try_emplace(run);
    if (added) {
      JsonWriter one;
      write_run(one, findings_.history.runs[run].info);
      known->second = std::move(one).text();
    }
    out_.raw(known->second);
  }

  void write_group(const FailureGroup& group) {
    out_.open('{')
        .member("signature", findings_.history.signatures[group.signature])
        .member("failures", group.failures);
    write_repository();
    out_.key("tests").open('[');
    for (const TestIndex test : group.tests) out_.value(findings_.history.tests[test].id);
    out_.close(']').close('}');
  }

 private:
  void write_repository() {
    if (one_of_several_) out_.member("repository", findings_.repository);
  }

  void write_reason(const Reason& reason) {
    out_.open('{').member("kind", name_of(reason.kind)).member("count", reason.count);
    // The runs of mass failures are listed once, in `mass_failures`.
    if (reason.kind != ReasonKind::mass_failure && !reason.runs.empty()) {
      out_.key("runs").open('[');
      for (const RunIndex run : reason.runs) write_run_at(run);
      out_.close(']');
    }
    out_.close('}');
  }

  void write_story(const Verdict& verdict) {
    for (const auto& [name, run] :
         {std::pair{"first_seen", verdict.first_sighting}, {"last_seen", verdict.last_sighting}}) {
      if (!run) continue;
      out_.key(name);
      write_run_at(*run);
    }
    out_.key("cost")
        .open('{')
        .member("red_runs", verdict.cost.red_runs)
        .member("pull_requests", verdict.cost.pull_requests);
    out_.member("rerun_minutes", verdict.cost.rerun_minutes).close('}').key("signatures").open('[');
    for (const SignatureCount& error : verdict.signatures) {
      out_.open('{')
          .member("signature", findings_.history.signatures[error.signature])
          .member("count", error.count);
      out_.member("message", findings_.history.message_of(verdict.test, error.signature))
          .close('}');
    }
    out_.close(']');
  }

  const Findings& findings_;
  JsonWriter& out_;
  bool one_of_several_;
  std::map<RunIndex, std::string> runs_;
};

/// A member of the report, with a line for each item.
void write_list(JsonWriter& out, std::string_view name, const auto& items, const auto& write_item) {
  out.new_line(2).key(name).open('[');
  for (const auto& item : items) {
    out.new_line(4);
    write_item(item);
  }
  out.close(']');
}

json::object parsed(JsonWriter out) { return json::parse(std::move(out).text()).as_object(); }

}  // namespace

json::object test_json(const Findings& findings, const Verdict& verdict) {
  JsonWriter out;
  FindingsWriter{findings, out}.write_test(verdict);
  return parsed(std::move(out));
}

json::object run_json(const RunInfo& run) {
  JsonWriter out;
  write_run(out, run);
  return parsed(std::move(out));
}

json::array warnings_json(const std::vector<Warning>& warnings) {
  return json_list(warnings, [](const Warning& one) {
    return json::object{{"file", clean_line(one.file)}, {"message", clean_text(one.message)}};
  });
}

void write_report_start(std::ostream& stream, Repositories repositories) {
  constexpr std::size_t kBytesAtOnce = 1 << 18;
  JsonWriter out;
  std::map<const Findings*, FindingsWriter> writers;
  std::vector<std::pair<FindingsWriter*, const FailureGroup*>> groups;
  std::vector<std::pair<FindingsWriter*, RunIndex>> mass_failures;
  for (const Findings& findings : repositories) {
    FindingsWriter* writer =
        &writers.try_emplace(&findings, findings, out, repositories.size() > 1).first->second;
    for (const FailureGroup& group : findings.judgement.groups) groups.emplace_back(writer, &group);
    for (const RunIndex run : findings.judgement.mass_failures)
      mass_failures.emplace_back(writer, run);
  }
  const Scope scope = scope_of(repositories);
  out.open('{').new_line(2).member("schema", 1).member("runs", scope.runs);
  out.member("executions", scope.executions)
      .member("default_branch", repositories.size() > 1
                                    ? ""
                                    : clean_line(repositories.front().judgement.default_branch));
  write_list(out, "tests", ranked_tests(repositories), [&](const RankedTest& test) {
    writers.at(test.findings).write_test(*test.verdict);
    out.drain(stream, kBytesAtOnce);
  });
  write_list(out, "groups", groups,
             [](const auto& group) { group.first->write_group(*group.second); });
  write_list(out, "mass_failures", mass_failures,
             [](const auto& run) { run.first->write_run_at(run.second); });
  const auto write_value = [&](const json::value& value) { out.tree(value); };
  for (const auto& member : overview_json(overview_of(repositories))) {
    if (member.value().is_array()) {
      write_list(out, member.key(), member.value().as_array(), write_value);
    } else {
      out.new_line(2).key(member.key()).tree(member.value());
    }
  }
  out.drain(stream);
}

void write_report_end(std::ostream& stream, const Findings& findings, const json::object& more) {
  JsonWriter out;
  const auto write_texts = [&](std::string_view name, const std::vector<std::string>& texts) {
    write_list(out, name, texts, [&](const std::string& text) { out.value(clean_text(text)); });
  };
  const Triage none;
  const Triage& current = findings.current ? *findings.current : none;
  write_list(out, "failures", current.failures,
             [&](const JudgedFailure& failure) { write_failure(out, failure); });
  if (!current.fix_checks.empty()) {
    write_list(out, "verifications", current.fix_checks,
               [&](const FixCheck& check) { out.raw(json::serialize(fix_check_json(check))); });
  }
  write_texts("doubts", sentences(current.doubts));
  if (current.gate) {
    out.new_line(2).key("gate").open('{').member("passed", current.gate->passed());
    write_texts("objections", sentences(current.gate->objections));
    out.close('}');
  }
  write_texts("notices", findings.notices);
  write_list(out, "warnings", warnings_json(findings.warnings),
             [&](const json::value& warning) { out.raw(json::serialize(warning)); });
  for (const auto& member : more)
    out.new_line(2).key(member.key()).raw(trim(pretty_json(member.value())));
  stream << ',' << std::move(out).text() << "\n}\n";
}

void write_report(std::ostream& stream, Repositories repositories, const json::object& more) {
  write_report_start(stream, repositories);
  write_report_end(stream, repositories.front(), more);
}

}  // namespace flaky::render
