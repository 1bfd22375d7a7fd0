#include "app/common_options.hpp"

namespace flaky::app {

OptionList limit_options() {
  const Limits limits;
  return {
      {"max-report-mb", "N", std::to_string(limits.report_bytes / kMegabyte),
       "Refuse a larger report."},
      {"max-archive-mb", "N", std::to_string(limits.archive_bytes / kMegabyte),
       "Refuse an archive that unpacks to more."},
      {"max-archive-entries", "N", std::to_string(limits.archive_entries),
       "Refuse an archive with more entries."},
      {"max-depth", "N", std::to_string(limits.depth), "Refuse a report that nests deeper."},
  };
}

Limits read_limits(const Options& options) {
  const auto read = [&](std::string_view name) {
    return static_cast<std::uint64_t>(options.integer(name, 1));
  };
  return {.report_bytes = read("max-report-mb") * kMegabyte,
          .archive_bytes = read("max-archive-mb") * kMegabyte,
          .archive_entries = read("max-archive-entries"),
          .depth = read("max-depth")};
}

OptionList policy_options() {
  return {
      {"min-flips", "N", "3", "Flips inside one window that make a violation."},
      {"window-days", "N", "14", "The window's length in days."},
      {"rule",
       "RULE",
       "evidence",
       "Weigh the evidence, or only count flips.",
       {"evidence", "flips"}},
      {"default-branch", "NAME", "", "The default branch, where it is not main or master."},
  };
}

judge::Policy read_policy(const Options& options) {
  return {.rule = options.text("rule") == "flips" ? judge::Rule::flips : judge::Rule::evidence,
          .min_flips = options.integer("min-flips", 1),
          .window_days = options.integer("window-days", 1),
          .default_branch = options.text("default-branch")};
}

OptionList format_option(const std::vector<std::string>& formats) {
  return {{"format", "FORMAT", formats.front(), "How to print the result.", formats}};
}

OptionList repository_options() {
  return {
      {"repo-root", "DIR", ".", "The repository's root."},
      {"tests-root", "DIR", "tests", "Where to look first for a test's source."},
  };
}

OptionList network_options() {
  return {{"ca-file", "FILE", "", "PEM certificates to trust besides the system's."}};
}

}  // namespace flaky::app
