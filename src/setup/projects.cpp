// Generates a job for each project, if no workflow shows how the tests are run.

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "model/test.hpp"
#include "setup/setup.hpp"
#include "support/text.hpp"

namespace flaky::setup {
namespace {

/// How one project's tests are run.
struct Recipe {
  /// Installs the language; may be empty.
  std::string action;
  Yaml inputs;
  /// Installs or builds the project; may be empty.
  std::string prepare;
  /// Empty where the files name no runner.
  std::string command;
};

/// The key in `table` that most likely names the test dependencies. Empty if there is none.
std::string group_for_tests(const json::value& table) {
  for (const char* name : {"test", "tests", "testing", "dev"}) {
    if (!json_at(table, name).is_null()) return name;
  }
  return {};
}

std::string python_runner(Layout& layout, const std::string& folder) {
  static const RE2 only_pytest_runs{R"((?m)^(import pytest|from pytest|(async )?def test))"};
  std::string manifests;
  for (const std::string& path :
       layout.files_named(R"(pyproject\.toml|setup\.(cfg|py)|Pipfile|.*requirements.*\.txt)")) {
    if (source::is_below(path, folder)) manifests += layout.text("", path);
  }
  const auto is_for_pytest = [&](const std::string& path) {
    return source::is_below(path, folder) &&
           (path.ends_with("conftest.py") || path.ends_with(".ini") ||
            RE2::PartialMatch(layout.text("", path), only_pytest_runs));
  };
  // Run pytest as a module, so that a project that is not installed can be imported.
  if (contains(manifests, "pytest") ||
      std::ranges::any_of(layout.files_named(R"(pytest\.ini|conftest\.py|test_.*\.py|.*_test\.py)"),
                          is_for_pytest))
    return "python -m pytest";
  return layout.has(folder, "manage.py") ? "python manage.py test" : "";
}

Recipe python_recipe(Layout& layout, const std::string& folder) {
  Recipe recipe{"actions/setup-python@v6", Yaml{}.set("python-version", "3.x")};
  if (const auto pinned = layout.nearest_with(folder, {".python-version"}))
    recipe.inputs = Yaml{}.set("python-version-file", source::path_in(*pinned, ".python-version"));
  const json::value& project = layout.manifest(folder, "pyproject.toml");
  if (contains(layout.text(folder, "tox.ini"), "[testenv]") || layout.has(folder, "tox.toml") ||
      json_at(project, "tool/tox").is_object())
    return {recipe.action, recipe.inputs, "pip install tox", "tox -e py"};
  const std::string runner = python_runner(layout, folder);
  if (runner.empty()) return {};
  const std::string extra = group_for_tests(json_at(project, "project/optional-dependencies"));
  const std::string group = group_for_tests(json_at(project, "dependency-groups"));
  const std::string with_group = group.empty() ? "" : " --group " + group;
  if (layout.nearest_with(folder, {"uv.lock"})) {
    return {.action = "astral-sh/setup-uv@v7",
            .command = fmt::format("uv run{}{} {}", extra.empty() ? "" : " --extra " + extra,
                                   with_group, runner)};
  }
  for (const auto& [lock, tool] :
       {std::pair{"poetry.lock", "poetry"}, {"pdm.lock", "pdm"}, {"Pipfile", "pipenv"}}) {
    if (!layout.has(folder, lock)) continue;
    return {recipe.action, recipe.inputs,
            fmt::format("pipx install {0} && {0} install{1}", tool,
                        tool == std::string_view{"pipenv"} ? " --dev" : ""),
            fmt::format("{} run {}", tool, runner)};
  }
  recipe.prepare = "pip install" + with_group;
  if (layout.has(folder, "setup.py") || json_at(project, "build-system").is_object())
    recipe.prepare += extra.empty() ? " -e ." : fmt::format(" -e '.[{}]'", extra);
  for (const char* list : {"requirements.txt", "requirements-dev.txt", "requirements-test.txt",
                           "requirements/test.txt", "tests/requirements.txt"}) {
    if (layout.has(folder, list)) recipe.prepare += fmt::format(" -r {}", list);
  }
  if (runner.ends_with("pytest")) recipe.prepare += " pytest";
  if (recipe.prepare == "pip install") recipe.prepare += " django";
  recipe.command = runner;
  return recipe;
}

Recipe node_recipe(Layout& layout, const std::string& folder) {
  const json::value& package = layout.manifest(folder, "package.json");
  const std::string script = json_text(package, "scripts/test");
  if (script.empty() || contains(script, "no test specified")) return {};
  Recipe recipe{"actions/setup-node@v6", Yaml{}.set("node-version", "lts/*"),
                layout.has(folder, "package-lock.json") ? "npm ci" : "npm install", "npm test"};
  if (const auto pinned = layout.nearest_with(folder, {".nvmrc"}))
    recipe.inputs = Yaml{}.set("node-version-file", source::path_in(*pinned, ".nvmrc"));
  for (const auto& [lock, tool] :
       {std::pair{"pnpm-lock.yaml", "pnpm"}, {"yarn.lock", "yarn"}, {"bun.lock", "bun"}}) {
    const auto root = layout.nearest_with(folder, {lock});
    if (!root) continue;
    const bool is_pinned =
        !json_text(layout.manifest(*root, "package.json"), "packageManager").empty() &&
        tool != std::string_view{"bun"};
    recipe.prepare = fmt::format("npm install --global --force {} && {} install",
                                 is_pinned ? "corepack" : tool, tool);
    recipe.command = fmt::format("{} run test", tool);
  }
  if (contains(script, "playwright")) recipe.prepare += " && npx playwright install --with-deps";
  return recipe;
}

Recipe java_recipe(Layout& layout, const std::string& folder) {
  Recipe recipe{"actions/setup-java@v5",
                Yaml{}.set("distribution", "temurin").set("java-version", "21")};
  if (layout.has(folder, "gradlew")) {
    recipe.command = "./gradlew test";
  } else if (layout.has(folder, "pom.xml")) {
    recipe.command = layout.has(folder, "mvnw") ? "./mvnw -B verify" : "mvn -B verify";
  } else {
    recipe.command = "gradle test";
  }
  return recipe;
}

Recipe ruby_recipe(Layout& layout, const std::string& folder) {
  Yaml inputs = Yaml{}.set("bundler-cache", "true");
  if (!layout.has(folder, ".ruby-version")) inputs.set("ruby-version", "ruby");
  if (!folder.empty()) inputs.set("working-directory", folder);
  const bool has_specs = std::ranges::any_of(layout.files_named(R"(.*_spec\.rb)"), [&](auto& path) {
    return source::is_below(path, source::path_in(folder, "spec"));
  });
  if (!has_specs && !layout.has(folder, "Rakefile")) return {};
  return {"ruby/setup-ruby@v1", inputs, "",
          has_specs ? "bundle exec rspec" : "bundle exec rake test"};
}

class ProjectSearch {
 public:
  explicit ProjectSearch(Layout& layout) : layout_{layout} {}

  Yaml jobs() {
    const auto always = [](const Recipe& recipe) {
      return [recipe](Layout&, const std::string&) { return recipe; };
    };
    add("python", R"((.*/)?(test_[^/]*|[^/]*_test|tests)\.py)", "def test", Reach::own,
        {"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "Pipfile",
         "manage.py"},
        python_recipe);
    add("node", R"((.*[.-](test|spec)|(.*/)?(tests?|__tests__|spec|e2e)(/.*)?)\.[cm]?[jt]sx?)", "",
        Reach::inner, {"package.json"}, node_recipe);
    add("go", R"(.*_test\.go)", "", Reach::own, {"go.mod"},
        always({"actions/setup-go@v6", Yaml{}.set("go-version", "stable"), "", "go test ./..."}));
    add("rust", R"(.*\.rs)", R"(#\[(\w+::)?(rs)?test\b)", Reach::inner, {"Cargo.toml"},
        always({.command = "cargo test --workspace"}));
    add("java", R"((.*/)?src/\w*[tT]est/.*\.(java|kt|groovy|scala))", "", Reach::inner,
        {"pom.xml", "settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"},
        java_recipe);
    add("ruby", R"(.*_(spec|test)\.rb|(.*/)?test/.*\.rb)", "", Reach::own, {"Gemfile"},
        ruby_recipe);
    add("php", R"((.*/)?phpunit\.(dist\.)?xml(\.dist)?)", "", Reach::own, {"composer.json"},
        always({.prepare = "composer install", .command = "vendor/bin/phpunit"}));
    add("dotnet", R"(.*\.[cf]sproj)", R"(Microsoft\.NET\.Test\.Sdk)", Reach::own, {},
        always({.command = "dotnet test"}));
    add("cmake", R"((.*/)?CMakeLists\.txt)",
        R"((?im)^\s*(enable_testing\s*\(|include\s*\(\s*CTest\s*\)))", Reach::inner,
        {"CMakeLists.txt"},
        always({.prepare = "cmake -S . -B build && cmake --build build --parallel 4",
                .command = "ctest --test-dir build --output-on-failure"}));
    return jobs_;
  }

 private:
  /// Whether a project's command also runs the tests of the projects within it.
  enum class Reach : std::uint8_t { own, inner };
  using RecipeFor = std::function<Recipe(Layout&, const std::string&)>;

  /// Adds a job per project: a folder with one of `manifests`, above a file that matches both
  /// patterns.
  void add(std::string_view language, const char* path_pattern, const char* text_pattern,
           Reach reach, source::Words manifests, const RecipeFor& recipe_for) {
    const RE2 is_test{path_pattern};
    const RE2 has_tests{text_pattern};
    std::map<std::string, Recipe> recipes;
    std::set<std::string> seen;
    for (const std::string& path : layout_.files()) {
      const std::string folder{source::folder_of(path)};
      if (seen.contains(folder) || !RE2::FullMatch(path, is_test) ||
          !RE2::PartialMatch(layout_.text("", path), has_tests))
        continue;
      seen.insert(folder);
      source::Paths projects = source::folders_above(path);
      std::erase_if(projects, [&](const std::string& above) {
        return std::ranges::none_of(manifests, [&](auto name) { return layout_.has(above, name); });
      });
      // Python and .NET projects need no manifest.
      if (projects.empty() && (language == "python" || language == "dotnet"))
        projects.emplace_back();
      if (reach == Reach::inner) std::ranges::reverse(projects);
      for (const std::string& project : projects) {
        if (!recipes.contains(project)) recipes[project] = recipe_for(layout_, project);
        if (!recipes[project].command.empty() || reach == Reach::own) break;
      }
    }
    for (auto& [folder, recipe] : recipes) {
      // A workflow would evaluate an expression in a folder's name, however it is quoted.
      if (recipe.command.empty() || clean_line(folder) != folder || contains(folder, "${{"))
        continue;
      // Prefer the project's own target, which has the right flags.
      if (source::is_one_of(language, {"go", "rust"}) && make_rule(layout_, folder, "test"))
        recipe.command = "make test";
      jobs_.items.push_back(job_for(recipe, folder));
      jobs_.items.back().key = join_present({std::string{language}, folder}, "-");
    }
  }

  static Yaml job_for(const Recipe& recipe, const std::string& folder) {
    Yaml steps{.kind = Yaml::Kind::list, .items = {Yaml{}.set("uses", "actions/checkout@v5")}};
    if (!recipe.action.empty()) steps.items.push_back(Yaml{}.set("uses", recipe.action));
    if (!recipe.inputs.empty()) steps.items.back().set("with", recipe.inputs);
    for (const std::string& script : {recipe.prepare, recipe.command}) {
      if (script.empty()) continue;
      steps.items.push_back(Yaml{}.set("run", script));
      if (!folder.empty()) steps.items.back().set("working-directory", folder);
    }
    return Yaml{}.set("runs-on", "ubuntu-latest").set("steps", steps);
  }

  Layout& layout_;
  Yaml jobs_{.kind = Yaml::Kind::map};
};

}  // namespace

Yaml jobs_for_projects(Layout& layout) { return ProjectSearch{layout}.jobs(); }

}  // namespace flaky::setup
