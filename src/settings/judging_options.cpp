#include "settings/judging_options.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "settings/option_keys.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky {

OptionList limit_options() {
  const Limits limits;
  return {
      {opt::kMaxReportMb, "N", std::to_string(limits.report_bytes / kMegabyte),
       "Refuse a report of more megabytes than this."},
      {opt::kMaxArchiveMb, "N", std::to_string(limits.archive_bytes / kMegabyte),
       "Refuse an archive that unpacks to more megabytes than this."},
      {opt::kMaxArchiveEntries, "N", std::to_string(limits.archive_entries),
       "Refuse an archive with more entries than this."},
      {opt::kMaxDepth, "N", std::to_string(limits.depth),
       "Refuse a report whose elements are nested more deeply than this."},
  };
}

Limits read_limits(const Options& options) {
  const auto read = [&](const opt::Integer& key) {
    return static_cast<std::uint64_t>(options[key]);
  };
  return {.report_bytes = read(opt::kMaxReportMb) * kMegabyte,
          .archive_bytes = read(opt::kMaxArchiveMb) * kMegabyte,
          .archive_entries = read(opt::kMaxArchiveEntries),
          .depth = read(opt::kMaxDepth)};
}

OptionList policy_options() {
  return {
      {opt::kMinFlips, "N", "3",
       "How many changes between pass and fail, within the window, count as a violation."},
      {opt::kWindowDays, "N", "14", "How many days of runs a verdict looks at."},
      {opt::kRule, "RULE", "evidence",
       "evidence tells flaky tests from broken ones; flips only counts changes between pass and "
       "fail.",
       opt::kRule.words()},
      {opt::kDefaultBranch, "NAME", "", "The default branch, where it is not main or master."},
  };
}

judge::Policy read_policy(const Options& options) {
  return {.rule = options[opt::kRule],
          .min_flips = options[opt::kMinFlips],
          .window_days = options[opt::kWindowDays],
          .default_branch = options[opt::kDefaultBranch]};
}

OptionList format_option(const std::vector<std::string>& formats) {
  return {{opt::kFormat, "FORMAT", formats.front(), "How to print the result.", formats}};
}

OptionList repository_options() {
  return {
      {opt::kRepoRoot, "DIR", ".", "The repository's root."},
      {opt::kTestsRoot, "DIR", "tests", "Where to look first for a test's source."},
  };
}

OptionList network_options() {
  return {{opt::kCaFile, "FILE", "", "PEM certificates to trust besides the system's."}};
}

OptionList gate_options() {
  return {
      {opt::kFailOn, "GATE", "never",
       "Which failures fail the build. new-failures allows flakes, failures of the base and "
       "quarantined tests. unquarantined allows only quarantined tests.",
       opt::kFailOn.words()},
      {opt::kTestOutcome, "OUTCOME", "",
       "How the test step ended. If it failed and no report explains why, the gate fails.",
       opt::kTestOutcome.words()},
  };
}

pipeline::Project read_project(const Options& options, source::SourceTree& tree) {
  return {.policy = read_policy(options), .tree = &tree, .tests_root = options[opt::kTestsRoot]};
}

pipeline::Job read_job(const Options& options, source::SourceTree& tree) {
  const SettingsUse& use = options.settings;
  return {
      .project = read_project(options, tree),
      .fail_on = options[opt::kFailOn],
      .settings = {.excuses_nothing = use.excuses_nothing,
                   .from_working_tree = use.from_working_tree,
                   .gate_is_off = options.given(opt::kFailOn) && !options.from_file(opt::kFailOn)},
      .messages = {use.warnings}};
}

ExitCode exit_status(const pipeline::Result& result) {
  if (result.signal != 0) return interrupted_by(result.signal);
  const std::optional<Triage>& current = result.findings.current;
  return current && current->gate_fails() ? ExitCode::gate_failed : ExitCode::ok;
}

Option owner_option() {
  return {.name = opt::kOwner,
          .value = "OWNER",
          .help = "Only the tests that CODEOWNERS gives to this user or team, or to 'none'.",
          .repeatable = true};
}

std::optional<Timestamp> read_since(const Options& options, Timestamp end) {
  static const RE2 span{R"((\d{1,4}) ?(d|w)(?:ays?|eeks?)?)"};
  static const RE2 date{R"(\d{4}-\d\d-\d\d)"};
  if (!options.given(opt::kSince)) return std::nullopt;
  const std::string text{trim(options[opt::kSince])};
  int count = 0;
  std::string unit;
  const std::optional<Timestamp> since =
      RE2::FullMatch(text, span, &count, &unit)
          ? end - Days{unit == "w" ? 7 * count : count}
          : parse_timestamp(RE2::FullMatch(text, date) ? text + "T00:00:00Z" : text);
  if (!since)
    throw UsageError{fmt::format(
        "--since must be a date such as 2026-03-02, or a time such as 30d or 4w, not '{}'.", text)};
  if (end == Timestamp{})
    throw Error{
        "--since needs runs with times. A run.json with \"started_at\" gives a run its time."};
  if (*since > end)
    throw Error{fmt::format("No run is from {} or later. The newest is from {}.",
                            format_date(*since), format_date(end))};
  return since;
}

}  // namespace flaky
