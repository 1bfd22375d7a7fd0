#include <re2/re2.h>

#include <algorithm>

#include "source/runners/pytest.hpp"
#include "source/words.hpp"
#include "support/text.hpp"

namespace flaky::source::pytest {
namespace {

/// The text of a project's configuration files, without comments, grouped by purpose.
struct Setup {
  /// The sections that configure pytest.
  std::string settings;
  /// All else in manifests and lists of requirements.
  std::string dependencies;
  /// Workflows and the like, which install and run things.
  std::string commands;
  Paths configurations;
};

bool is_configuration(std::string_view name) {
  return is_one_of(name, {"pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml",
                          "pyproject.toml", "tox.ini", "setup.cfg"});
}

bool lists_dependencies(std::string_view name) {
  return (contains_any(name, {"requirements", "constraints"}) &&
          (name.ends_with(".txt") || name.ends_with(".in"))) ||
         is_one_of(name, {"setup.py", "noxfile.py", "Pipfile", "environment.yml",
                          "environment.yaml", "pixi.toml", "hatch.toml", "tox.toml"});
}

/// Appends each line, without comments, to `inside` if it is in a pytest section, else to
/// `outside`.
void sort_lines(std::string_view text, std::string& inside, std::string& outside) {
  static const RE2 heading{R"((?:\x{feff})?\[+([\w.:-]+)\]+\s*)"};
  bool is_inside = false;
  for (std::string_view line : split(text, '\n')) {
    if (trim(line).starts_with('#') || trim(line).starts_with(';')) continue;
    line = line.substr(0, line.find(" #"));
    if (std::string name; line.ends_with(']') || contains(line, "]\r") || contains(line, "] ")) {
      if (RE2::FullMatch(line, heading, &name)) {
        is_inside = name == "pytest" || name == "tool:pytest" || name.starts_with("tool.pytest");
      }
    }
    (is_inside ? inside : outside).append(line).append("\n");
  }
}

Setup setup_of(const Site& site) {
  Project& project = site.project;
  Setup setup{.configurations = project.files_above(site.file.path, is_configuration)};
  for (const std::string& path : setup.configurations) {
    sort_lines(project.text(path), setup.settings, setup.dependencies);
  }
  Paths lists = project.files_above(site.file.path, lists_dependencies);
  for (const std::string& folder : folders_above(site.file.path)) {
    std::ranges::copy(project.index().in_folder(path_in(folder, "requirements")),
                      std::back_inserter(lists));
  }
  for (const std::string& path : project.affordable(lists, 20)) {
    sort_lines(project.text(path), setup.dependencies, setup.dependencies);
  }
  Paths scripts = project.workflows();
  std::ranges::copy(project.files_above(site.file.path, {"Makefile"}), std::back_inserter(scripts));
  for (const std::string& path : scripts) {
    sort_lines(project.text(path), setup.commands, setup.commands);
  }
  return setup;
}

bool is_strict(const Setup& setup) {
  static const RE2 in_settings{
      R"((?m)--strict(-markers)?(\s|["',]|$)|^\s*strict(_markers)?\s*=\s*"?(?i:true|1)|-W\s*error(\s|["',]|$))"};
  static const RE2 in_commands{
      R"((?m)--strict-markers|pytest\b.*(--strict|-W\s*error)(\s|["',]|$))"};
  return RE2::PartialMatch(setup.settings, in_settings) ||
         RE2::PartialMatch(setup.commands, in_commands) ||
         RE2::PartialMatch(setup.dependencies, in_commands);
}

/// An unknown mark is a warning, and `filterwarnings = error` makes it stop collection too.
bool fails_on_warnings(const Setup& setup) {
  static const RE2 filter{
      R"((?m)(^|[=\[,])\s*["']?error(:+(pytest\.)?(Pytest(UnknownMark)?|User)?Warning)?["']?\s*(,|\]|$))"};
  return contains(setup.settings, "filterwarnings") && RE2::PartialMatch(setup.settings, filter);
}

bool is_registered(const Site& site, const Setup& setup) {
  static const RE2 in_settings{R"((?m)(^|["'=])\s*flaky\s*([:("']|$))"};
  static const RE2 in_conftest{R"(["']markers["'],\s*["']flaky\b)"};
  return RE2::PartialMatch(setup.settings, in_settings) ||
         std::ranges::any_of(
             site.project.files_above(site.file.path, {"conftest.py"}),
             [&](auto& path) { return RE2::PartialMatch(site.project.text(path), in_conftest); });
}

/// unittest's own runner writes much the same report, and then pytest may not be installed.
bool runs_under_pytest(const Site& site, const Setup& setup) {
  if (site.reported_by == Runner::pytest || !setup.settings.empty() ||
      contains(site.file.text(), "pytest") || contains(setup.dependencies, "pytest") ||
      contains(setup.commands, "pytest") ||
      !site.project.index().ending_in("conftest.py").empty()) {
    return true;
  }
  return site.entry.scopes.empty() || !site.entry.scopes.back().field("superclasses");
}

/// Checks for pytest-rerunfailures options that disable a mark, for all errors or for some.
std::vector<std::string> check_plugin_options(const std::string& setup) {
  static const RE2 fails{R"((?m)--fail-on-flaky([^\w-]|$))"};
  static const RE2 filter{
      R"((?m)(--only-rerun|--rerun-except)\b|^\s*(only_rerun|rerun_except)\s*=)"};
  if (RE2::PartialMatch(setup, fails)) {
    throw Refusal{"the project passes --fail-on-flaky, so a pass on a retry would fail"};
  }
  if (contains(setup, "--force-reruns")) {
    throw RetriedAlready{"the project passes --force-reruns, which overrides every mark"};
  }
  std::string flag;
  std::string key;
  if (!RE2::PartialMatch(setup, filter, &flag, &key)) return {};
  return {"The project sets " + flag + key +
          ", which holds for marked tests too. Check that it lets their errors be retried."};
}

}  // namespace

std::vector<std::string> check_setup(const Site& site) {
  static const RE2 plugin{R"((?i)pytest[-_]rerunfailures|--(force-)?reruns\b|--only-rerun\b)"};
  static const RE2 rival{R"((?m)(^|["']|^\s*- |::)\s*flaky\s*([=<>~!;"']|$))"};
  static const RE2 installs_rival{R"((?m)\binstall\b.*\sflaky([\s=<>~]|$))"};
  static const RE2 imports_rival{R"((?m)^\s*(from|import) flaky\b)"};
  static const RE2 selection{R"(-m["',\s=]+[^\n]*\bnot\s+\(?flaky\b)"};
  const Setup& setup = site.file.remember("set-up", [&] { return setup_of(site); });
  const std::string all = setup.settings + setup.dependencies + setup.commands;
  if (!runs_under_pytest(site, setup)) {
    throw Refusal{"the project does not seem to use pytest, which the marker would import"};
  }
  if (RE2::PartialMatch(all, selection)) {
    throw Refusal{"the project deselects tests marked flaky, so it would stop running"};
  }
  if (RE2::PartialMatch(setup.dependencies, rival) ||
      RE2::PartialMatch(setup.commands, installs_rival) ||
      RE2::PartialMatch(site.file.text(), imports_rival)) {
    throw Refusal{"the project uses the flaky package, which fails on this marker's arguments"};
  }
  if (RE2::PartialMatch(all, plugin) && !contains(all, "no:rerunfailures")) {
    refuse_to_lower_retries(site, setup.configurations, R"(\breruns[\s="',]+)");
    return check_plugin_options(all);
  }
  if ((is_strict(setup) || fails_on_warnings(setup)) && !is_registered(site, setup)) {
    throw Refusal{std::string{"pytest-rerunfailures seems to be missing, and "} +
                  (is_strict(setup) ? "with strict markers" : "with warnings as errors") +
                  " an unknown mark would stop collection"};
  }
  return {
      "pytest-rerunfailures seems to be missing. Add it to the test dependencies: without it "
      "the marker only warns, and nothing is retried."};
}

}  // namespace flaky::source::pytest
