#include "app/common_options.hpp"

#include "app/option_keys.hpp"

namespace flaky::app {

OptionList limit_options() {
  const Limits limits;
  return {
      {opt::kMaxReportMb, "N", std::to_string(limits.report_bytes / kMegabyte),
       "Refuse a larger report."},
      {opt::kMaxArchiveMb, "N", std::to_string(limits.archive_bytes / kMegabyte),
       "Refuse an archive that unpacks to more."},
      {opt::kMaxArchiveEntries, "N", std::to_string(limits.archive_entries),
       "Refuse an archive with more entries."},
      {opt::kMaxDepth, "N", std::to_string(limits.depth), "Refuse a report that nests deeper."},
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
      {opt::kMinFlips, "N", "3", "Flips inside one window that make a violation."},
      {opt::kWindowDays, "N", "14", "The window's length in days."},
      {opt::kRule, "RULE", "evidence", "Weigh the evidence, or only count flips.",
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

}  // namespace flaky::app
