#include "setup/setup.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "support/text.hpp"

namespace flaky::setup {
namespace {

Yaml unquoted(std::string text) { return {.text = std::move(text), .is_plain = true}; }

Yaml list_of(std::vector<Yaml> items) {
  return {.kind = Yaml::Kind::list, .items = std::move(items)};
}

Yaml permissions_with(const std::string& contents) {
  return Yaml{}.set("contents", contents).set("actions", "read").set("pull-requests", "write");
}

/// The default budget allows four more runs, and the weekly job takes up to 30 minutes.
void extend_time_limit(Yaml& job_or_step) {
  const auto minutes = parse_integer(job_or_step["timeout-minutes"].text);
  if (!minutes) return;
  const std::int64_t longer = std::min<std::int64_t>(5 * (*minutes % 100'000) + 30, 360);
  job_or_step.set("timeout-minutes", unquoted(std::to_string(std::max(longer, *minutes))));
}

Yaml wrapped(const Suite& suite, const TestStep& test, const std::string& action) {
  Yaml step = suite.job["steps"].items[test.index];
  for (const char* name : {"run", "shell", "working-directory"}) step.erase(name);
  extend_time_limit(step);
  return step.set("uses", action).set("with", test.inputs);
}

/// Defines matrix keys that the steps use but that none of the kept combinations has.
void define_matrix_keys(Yaml& job) {
  static const RE2 named{R"((continue-on-error: .*?)?\bmatrix\.([\w-]+))"};
  const Yaml& matrix = job["strategy"]["matrix"];
  if (matrix.items.size() != 1 || matrix["include"].items.empty()) return;
  Yaml legs = matrix["include"];
  const std::string text = source::yaml_text(job);
  re2::StringPiece rest{text};
  for (std::string as_flag, key; RE2::FindAndConsume(&rest, named, &as_flag, &key);) {
    if (std::ranges::none_of(legs.items, [&](const Yaml& leg) { return leg.has(key); }))
      legs.items.front().set(key, as_flag.empty() ? Yaml{} : unquoted("false"));
  }
  job.set("strategy", Yaml{job["strategy"]}.set("matrix", Yaml{}.set("include", legs)));
}

Yaml finished(Yaml job, std::vector<Yaml> steps, const Yaml& permissions) {
  job.set("steps", list_of(std::move(steps)));
  // A job's own permissions replace those of the workflow.
  if (job.has("permissions")) job.set("permissions", Yaml{permissions}.merge(job["permissions"]));
  extend_time_limit(job);
  define_matrix_keys(job);
  return job;
}

/// The id must differ from the original job's, or branch protection could not tell the checks
/// apart.
std::string job_id(const Suite& suite, const Yaml& taken) {
  constexpr std::size_t kLongest = 90;
  std::string id = (suite.workflow.empty() ? "" : "flaky-aware-") + lowercase(suite.name);
  RE2::GlobalReplace(&id, "[^a-z0-9_]+", "-");
  id.resize(std::min(id.size(), kLongest));
  if (id.ends_with('-')) id.pop_back();
  std::string unique = id;
  for (int number = 2; taken.has(unique); ++number) unique = fmt::format("{}-{}", id, number);
  return unique;
}

/// Runs one test step of one matrix combination, since a single step maintains the quarantine.
/// Prefers Linux, where experiments can do the most.
Yaml weekly_job(const std::vector<Suite>& suites, const std::string& action) {
  const Suite& suite = *std::ranges::min_element(suites, {}, [](const Suite& one) {
    return names_windows_or_macos(one.job["runs-on"]) ||
           (!one.legs.empty() && std::ranges::all_of(one.legs, names_windows_or_macos));
  });
  const std::vector<Yaml>& all = suite.job["steps"].items;
  const auto test = std::ranges::min_element(suite.tests, {}, [&](const TestStep& one) {
    return std::pair{skips_linux(all[one.index]), all[one.index].has("if")};
  });
  std::vector<Yaml> steps;
  for (std::size_t at = 0; at < test->index; ++at) {
    if (std::ranges::count(suite.tests, at, &TestStep::index) > 0) continue;
    Yaml& step = steps.emplace_back(all[at]);
    // The tests need no token that can push.
    if (step["uses"].text.starts_with("actions/checkout@"))
      step.set("with", Yaml{step["with"]}.set("persist-credentials", unquoted("false")));
  }
  steps.push_back(wrapped(suite, *test, action));
  steps.back().erase("if");

  Yaml job = suite.job;
  // A condition on the event would stop a scheduled job, but one that keeps it out of forks still
  // holds.
  static const RE2 on_repository{R"((\$\{\{)?\s*github\.repository\w* == '[^']*'\s*(\}\})?)"};
  if (!RE2::FullMatch(job["if"].text, on_repository)) job.erase("if");
  if (!suite.legs.empty()) {
    static const RE2 unusual{
        "(?i)nightly|beta|-dev|head|canary|-rc|experimental: true|pypy|jruby|\\.\\d+t\\b"};
    const auto leg = std::ranges::min_element(suite.legs, {}, [](const Yaml& one) {
      return std::pair{names_windows_or_macos(one),
                       RE2::PartialMatch(source::yaml_text(one), unusual)};
    });
    job.set("strategy", Yaml{}.set("matrix", Yaml{}.set("include", list_of({*leg}))));
  }
  return finished(job, steps, permissions_with("write"));
}

}  // namespace

std::string tests_workflow(const std::vector<Suite>& suites, const std::string& action,
                           const std::string& default_branch) {
  std::string branch = default_branch;
  RE2::GlobalReplace(&branch, "[+!]", R"(\\\0)");  // Special in a branch filter.
  const Yaml permissions = permissions_with("read");
  std::string text = fmt::format(
      R"(# Each job runs its tests, runs failures again, and fails only for those that are not flakes.
name: Flaky-aware tests

on:
  push:
{}  pull_request:
  merge_group:

permissions:
{}
jobs:)",
      source::yaml_text(Yaml{}.set("branches", list_of({{.text = branch}})), 4),
      source::yaml_text(permissions, 2));
  Yaml ids;
  for (const Suite& suite : suites) {
    std::vector<Yaml> steps = suite.job["steps"].items;
    for (const TestStep& test : suite.tests) steps[test.index] = wrapped(suite, test, action);
    const std::string id = job_id(suite, ids);
    ids.set(id, "");
    text += suite.workflow.empty() ? "\n" : fmt::format("\n  # From {}.\n", suite.origin());
    text += source::yaml_text(Yaml{}.set(id, finished(suite.job, steps, permissions)), 2);
  }
  return text;
}

std::string quarantine_workflow(const std::vector<Suite>& suites, const std::string& action) {
  const Yaml job = !suites.empty()
                       ? weekly_job(suites, action)
                       : Yaml{}
                             .set("runs-on", "ubuntu-latest")
                             .set("steps", list_of({Yaml{}.set("uses", "actions/checkout@v5"),
                                                    Yaml{}.set("uses", action)}));
  return fmt::format(
      R"(# Keeps one draft pull request that quarantines flaky tests and later releases them.
# In Settings > Actions > General, allow GitHub Actions to create pull requests.
name: Quarantine

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
{}
concurrency: flaky-quarantine

jobs:
{})",
      source::yaml_text(permissions_with("write"), 2),
      source::yaml_text(Yaml{}.set("quarantine", job), 2));
}

std::string steps_to_paste(const Suite* suite, const std::string& action) {
  std::vector<Yaml> steps;
  if (suite == nullptr) {
    steps.push_back(
        Yaml{}.set("uses", action).set("with", Yaml{}.set("command", "YOUR-TEST-COMMAND")));
  } else {
    for (const TestStep& test : suite->tests) steps.push_back(wrapped(*suite, test, action));
  }
  return source::yaml_text(
      Yaml{}.set("permissions", permissions_with("read")).set("steps", list_of(steps)), 4);
}

}  // namespace flaky::setup
