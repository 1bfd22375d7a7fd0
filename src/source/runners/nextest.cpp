#include <fmt/format.h>

#include <algorithm>

#include "source/runners/runner.hpp"
#include "source/toml.hpp"
#include "source/words.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace nextest {
namespace {

constexpr std::string_view kHeading = "[[profile.default.overrides]]";

/// In a new file no blank line precedes an override; in any other, one does.
std::string override_text(std::string_view configuration, const std::string& settings) {
  const std::string table = fmt::format("{}\n{}", kHeading, settings);
  if (configuration.empty()) return table + "\n";
  return configuration.ends_with('\n') ? "\n" + table + "\n" : "\n\n" + table;
}

void refuse_if_retried(const Site& site, const json::value& configuration) {
  const json::object* const profiles = json_at(configuration, "profile").if_object();
  if (profiles == nullptr) return;
  for (const auto& profile : *profiles) {
    for (const json::value& rule : json_array(profile.value(), "overrides")) {
      const std::string filter = json_text(rule, "filter");
      const bool is_elsewhere =
          contains(filter, "binary_id(=") && !contains(filter, "(=" + site.entry.classname + ")");
      const bool names_it =
          contains_any(filter, {"(=" + site.entry.name + ")", "(" + site.entry.titles.back() + ")",
                                "(" + site.entry.name + ")", "^" + site.entry.name + "(::"});
      if (!json_at(rule, "retries").is_null() && names_it && !is_elsewhere) {
        throw RetriedAlready{"an override already sets its retries"};
      }
    }
    const json::value& retries = profile.value();
    if (std::max(json_integer(retries, "retries"), json_integer(retries, "retries/count")) >
        std::int64_t{site.retries}) {
      throw RetriedAlready{"a nextest profile already retries tests more than a marker would"};
    }
  }
}

/// nextest's command-line flags and environment variables outrank every override.
void refuse_if_overridden(const Site& site) {
  const auto setting = [&](std::string_view flag, std::string_view variable, const char* value) {
    return launcher_matching(
        site, fmt::format(R"((?:nextest\b(?:[^#\n]|\\\r?\n)*\s{}|{})["']?[\s=:]+["']?{})", flag,
                          variable, value));
  };
  if (const auto path = setting("--flaky-result", "NEXTEST_FLAKY_RESULT", "fail"); !path.empty()) {
    throw Refusal{path + " tells nextest to fail flaky tests, whatever an override says"};
  }
  if (const auto path = setting("--retries", "NEXTEST_RETRIES", "[1-9]"); !path.empty()) {
    throw RetriedAlready{path + " already tells nextest to retry every test"};
  }
  if (const auto path = setting("--retries", "NEXTEST_RETRIES", ""); !path.empty()) {
    throw Refusal{path + " sets nextest's retries, whatever an override says"};
  }
}

/// Whether a profile fails a test that passes on a retry. Our override outranks a profile's own
/// setting, but not an earlier override, which may or may not cover the test.
bool fails_flaky_tests(const json::value& configuration) {
  const auto fails = [](const json::value& table) {
    return json_text(table, "flaky-result") == "fail";
  };
  const json::object* const profiles = json_at(configuration, "profile").if_object();
  if (profiles == nullptr) return false;
  bool any = false;
  for (const auto& profile : *profiles) {
    if (std::ranges::any_of(json_array(profile.value(), "overrides"), fails)) {
      throw Refusal{"an override sets flaky-result to fail, and would come before the marker"};
    }
    any = any || fails(profile.value());
  }
  return any;
}

/// From a table's heading to the end of its last line that is not blank or a comment.
Span table_at(std::string_view text, std::size_t heading) {
  Span table{heading, heading};
  for (std::size_t at = next_line(text, heading); at < text.size(); at = next_line(text, at)) {
    const std::string_view line = trim(Span{at, next_line(text, at)}.of(text));
    if (line.starts_with('[')) break;
    if (!line.empty() && !line.starts_with('#')) {
      table.end = static_cast<std::size_t>(line.data() - text.data()) + line.size();
    }
  }
  return table;
}

/// The reverse of `override_text`.
Splice erase_table(std::string_view text, Span table) {
  if (table.begin == 0) return erase_lines(text, table, {.below = 1});
  if (text.ends_with('\n')) return erase_lines(text, table, {.above = 1});
  for (int feeds = 0; feeds < 2 && text.substr(0, table.begin).ends_with('\n'); ++feeds) {
    table.begin -= text.substr(0, table.begin).ends_with("\r\n") ? 2 : 1;
  }
  return {table, ""};
}

/// nextest reads the file at the root of the workspace.
std::string marked_file(const Site& site) {
  const Paths manifests = site.project.files_above(site.file.path, {"Cargo.toml"});
  const auto workspace = std::ranges::find_if(manifests, [&](const std::string& path) {
    const json::value& settings = json_at(site.project.manifest(path), "workspace");
    const auto excludes = [&](const json::value& folder) {
      return folder.is_string() &&
             is_below(site.file.path, path_in(folder_of(path), folder.get_string()));
    };
    return settings.is_object() && std::ranges::none_of(json_array(settings, "exclude"), excludes);
  });
  const std::string& root = workspace == manifests.end() ? manifests.front() : *workspace;
  return path_in(folder_of(root), ".config/nextest.toml");
}

Proposal mark(const Site& site) {
  const std::string path = marked_file(site);
  const std::string& text = site.project.text(path);
  if (!site.project.index().has(path)) {
    if (site.reported_by != Runner::nextest) {
      throw Refusal{"the marker needs cargo-nextest, which the project does not seem to use"};
    }
  } else if (text.empty() || !site.project.manifest(path).is_object()) {
    throw Refusal{clean_line(path) + " is empty or not valid TOML"};
  }
  refuse_if_retried(site, site.project.manifest(path));
  refuse_if_overridden(site);
  const std::string& binary = site.entry.classname;
  const std::string& name = site.entry.name;
  if (contains_any(binary + name, {"'", "(", ")", ",", "\\", "\n"})) {
    throw Refusal{"its name cannot be written in a nextest filter"};
  }
  const std::string filter =
      fmt::format("filter = 'binary_id(={}) & test({})'", binary,
                  site.entry.parametrised ? "/^" + name + "(::|$)/" : "=" + name);
  std::vector<std::string> settings{filter, fmt::format("retries = {}", site.retries)};
  if (fails_flaky_tests(site.project.manifest(path)))
    settings.emplace_back("flaky-result = 'pass'");
  return {{insert_lines(text, text.size(), override_text(text, join(settings, "\n")))},
          join(settings, ", ")};
}

std::vector<Splice> unmark(Project& project, const Marker& marker) {
  const std::string& text = project.text(marker.file);
  const json::value ours = parse_toml("override = { " + marker.text + " }");
  for (auto at = text.find(kHeading); at != std::string::npos; at = text.find(kHeading, at + 1)) {
    const Span table = table_at(text, at);
    if (!starts_line(text, at) || !contains(table.of(text), marker.target.back())) continue;
    const json::value parsed = parse_toml(table.of(text));
    const json::array& rules = json_array(parsed, "profile/default/overrides");
    if (rules.empty() || rules.front() != json_at(ours, "override")) continue;
    return {erase_table(text, table)};
  }
  return {};
}

}  // namespace
}  // namespace nextest

const RunnerModule kNextestRunner{
    .mark = nextest::mark, .marked_file = nextest::marked_file, .unmark = nextest::unmark};

}  // namespace flaky::source
