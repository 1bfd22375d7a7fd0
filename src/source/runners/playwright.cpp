#include <fmt/format.h>
#include <re2/re2.h>

#include "source/finders/script.hpp"
#include "source/runners/wrapper.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace playwright {
namespace {

void check_group(const std::vector<Node>& statements, bool is_serial) {
  for (const Node statement : statements) {
    const Node call = statement.first_child();
    if (!script::callee_of(call).has("configure")) continue;
    const Node options = call.field("arguments").first_child();
    if (script::property_of(options, "retries")) {
      throw RetriedAlready{"its group already sets its own retries"};
    }
    is_serial = is_serial || contains(script::property_of(options, "mode").text(), "serial");
  }
  if (is_serial) throw Refusal{"it is in a serial group, whose tests are only retried together"};
}

/// If flaky tests fail the run, a marker would fail it with no reported failure for quarantine to
/// excuse.
void refuse_if_flakes_fail(const Site& site, const Paths& configurations) {
  static const RE2 setting{R"((?m)^[^/*\n]*\bfailOnFlakyTests\b["']?\s*(?::\s*([^\s,}]+))?)"};
  for (const std::string& path : configurations) {
    std::string value;
    if (RE2::PartialMatch(site.project.text(path), setting, &value) && value != "false") {
      throw Refusal{clean_line(path) + " sets failOnFlakyTests, so a pass on a retry would fail"};
    }
  }
  if (const auto path = launcher_matching(site, "--fail-on-flaky-tests"); !path.empty()) {
    throw Refusal{path + " passes --fail-on-flaky-tests, so a pass on a retry would fail"};
  }
}

Proposal mark(const Site& site) {
  const auto version = script::lowest_version(site.project, site.file.path, "@playwright/test");
  if (version && *version < std::pair{1, 28}) {
    throw Refusal{"retries for one group need Playwright 1.28 or later"};
  }
  check_group(site.file.tree.root().children(), false);
  for (const Node group : site.entry.scopes) {
    check_group(script::statements_in(group), script::callee_of(group).has("serial"));
  }
  const auto is_configuration = [](auto name) { return name.starts_with("playwright.config."); };
  const Paths configurations = site.project.files_above(site.file.path, is_configuration);
  refuse_if_flakes_fail(site, configurations);
  refuse_to_lower_retries(site, configurations, R"(\bretries:\s*(?:[\w.]+\s*\?\s*)?)");
  const std::string_view test = script::callee_of(site.entry.syntax).base;
  return script::wrap(
      site, {fmt::format("{}.describe(() => {{", test),
             {fmt::format("{}.describe.configure({{ retries: {} }})", test, site.retries)}});
}

}  // namespace
}  // namespace playwright

const RunnerModule kPlaywrightRunner{playwright::mark, script::unwrap};

}  // namespace flaky::source
