#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "source/finders/script.hpp"
#include "source/words.hpp"
#include "support/filesystem.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::source::script {
namespace {

struct RunnerPackage {
  std::string_view name;
  Runner runner;
};

/// `unknown` stands for a runner that has no marker.
constexpr std::array<RunnerPackage, 18> kRunnerPackages{{{"vitest", Runner::vitest},
                                                         {"@playwright/test", Runner::playwright},
                                                         {"playwright/test", Runner::playwright},
                                                         {"@jest/globals", Runner::jest},
                                                         {"jest", Runner::jest},
                                                         {"jest-expo", Runner::jest},
                                                         {"react-scripts", Runner::jest},
                                                         {"mocha", Runner::mocha},
                                                         {"node:test", Runner::unknown},
                                                         {"bun:test", Runner::unknown},
                                                         {"ava", Runner::unknown},
                                                         {"tap", Runner::unknown},
                                                         {"tape", Runner::unknown},
                                                         {"uvu", Runner::unknown},
                                                         {"qunit", Runner::unknown},
                                                         {"jasmine", Runner::unknown},
                                                         {"jasmine-core", Runner::unknown},
                                                         {"@wdio/cli", Runner::unknown}}};

Paths package_files(Project& project, std::string_view path) {
  return project.files_above(path, {"package.json"});
}

std::optional<std::string> range_in(const json::value& manifest, std::string_view package) {
  for (const std::string_view section : {"devDependencies", "dependencies", "peerDependencies"}) {
    const json::object* const listed = json_at(manifest, section).if_object();
    const json::value* const range = listed != nullptr ? listed->if_contains(package) : nullptr;
    if (range != nullptr && range->is_string()) return std::string{range->get_string()};
  }
  return std::nullopt;
}

std::optional<Runner> imported_runner(const Bindings& bindings) {
  for (const auto& [name, binding] : bindings) {
    const auto* const known =
        std::ranges::find(kRunnerPackages, binding.module, &RunnerPackage::name);
    // Playwright's types and its `expect` are also used under other runners.
    if (known != kRunnerPackages.end() && (known->runner != Runner::playwright ||
                                           is_one_of(binding.original, {"test", "mergeTests"}))) {
      return known->runner;
    }
  }
  return std::nullopt;
}

/// The runners in the nearest package.json that names any.
std::vector<Runner> declared_runners(Project& project, std::string_view path) {
  std::vector<Runner> runners;
  for (const std::string& manifest : package_files(project, path)) {
    for (const RunnerPackage& package : kRunnerPackages) {
      if (range_in(project.manifest(manifest), package.name) &&
          !is_among(package.runner, runners)) {
        runners.push_back(package.runner);
      }
    }
    if (!runners.empty()) break;
  }
  return runners;
}

bool is_cypress(const SourceFile& file) {
  static const RE2 command{R"(\b(cy|Cypress)\.\w)"};
  return contains_any(file.path, {"cypress/", ".cy."}) || RE2::PartialMatch(file.text(), command);
}

}  // namespace

bool runs_scripts(Runner runner) {
  return runner == Runner::vitest || runner == Runner::jest || runner == Runner::mocha ||
         runner == Runner::playwright;
}

Runner runner_of(Project& project, const SourceFile& file, Runner hint) {
  if (file.remember("cypress", [&] { return is_cypress(file); })) return Runner::unknown;
  const Bindings& bindings = bindings_of(file);
  const bool imports_test = bindings.contains("test") || bindings.contains("it");
  if (imports_test && hint == Runner::playwright) return hint;
  if (const std::optional<Runner> imported = imported_runner(bindings)) return *imported;
  std::vector<Runner> runners = declared_runners(project, file.path);
  const auto is_declared = [&](Runner runner) { return is_among(runner, runners); };
  if (runs_scripts(hint) &&
      (runners.empty() || is_declared(hint) || declared_range(project, file.path, name_of(hint)))) {
    return hint;
  }
  // Playwright has no globals. It and Vitest may import `test` from a fixtures module.
  if (!imports_test) {
    std::erase(runners, Runner::playwright);
    return runners.size() == 1 ? runners.front() : Runner::unknown;
  }
  if (is_declared(Runner::playwright) && contains_any(file.text(), {"test.describe", "({ page"})) {
    return Runner::playwright;
  }
  const bool has_fixtures = is_declared(Runner::vitest) || is_declared(Runner::playwright);
  return runners.size() == 1 && has_fixtures ? runners.front() : Runner::unknown;
}

std::optional<std::string> declared_range(Project& project, std::string_view path,
                                          std::string_view package) {
  for (const std::string& manifest : package_files(project, path)) {
    if (auto range = range_in(project.manifest(manifest), package)) return range;
  }
  return std::nullopt;
}

std::optional<std::pair<int, int>> lowest_version(Project& project, std::string_view path,
                                                  std::string_view package) {
  static const RE2 number{R"(^[\s^~>=v]*(\d{1,6})(?:\.(\d{1,6}))?)"};
  const std::string range = declared_range(project, path, package).value_or("");
  int major = 0;
  std::string minor;
  if (!RE2::PartialMatch(range, number, &major, &minor)) return std::nullopt;
  return std::pair{major, static_cast<int>(parse_integer(minor).value_or(0))};
}

std::string resolve_import(Project& project, std::string_view path, std::string_view module) {
  std::string base = fs::path{path_in(folder_of(path), module)}.lexically_normal().generic_string();
  if (project.index().has(base)) return base;
  if (base.ends_with(".js")) base.resize(base.size() - 3);
  for (const char* const ending : {".ts", ".js", ".tsx", ".mjs", "/index.ts", "/index.js"}) {
    if (project.index().has(base + ending)) return base + ending;
  }
  return "";
}

}  // namespace flaky::source::script
