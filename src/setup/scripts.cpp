// Decides from a step's script whether it runs tests or builds the project.

#include <re2/re2.h>

#include <algorithm>
#include <set>
#include <span>

#include "model/test.hpp"
#include "setup/setup.hpp"
#include "support/filesystem.hpp"
#include "support/text.hpp"

namespace flaky::setup {
namespace {

using CommandWords = std::span<const std::string>;

/// Splits a script into commands and words. Cruder than a shell: it also splits at pipes and in
/// conditions, and ignores quotes.
std::vector<std::vector<std::string>> simple_commands(std::string script) {
  static const RE2 expression{R"((?s)\$\{\{.*?\}\}|\$\([^()]*\))"};
  static const RE2 blank{R"(\\\r?\n|(?m:(^|\s)#.*)|[\t\r])"};
  static const RE2 assigned_text{R"(=("[^"\n]*"|'[^'\n]*'))"};
  static const RE2 separator{R"([&|;()])"};
  static const RE2 quote{R"(["'])"};
  RE2::GlobalReplace(&script, expression, "$");
  RE2::GlobalReplace(&script, blank, " ");
  RE2::GlobalReplace(&script, assigned_text, "=$");
  RE2::GlobalReplace(&script, separator, "\n");
  RE2::GlobalReplace(&script, quote, "");
  std::vector<std::vector<std::string>> commands;
  for (const std::string_view line : split(script, '\n')) {
    const auto words = split(line, ' ');
    commands.emplace_back(words.begin(), words.end());
    std::erase(commands.back(), "");
  }
  return commands;
}

bool names_tests(const std::string& name) {
  static const RE2 tests{R"((?i)(^|[^a-z])([a-z]*tests?|r?specs?|unit|e2e|phpunit)($|[^a-z]))"};
  return RE2::PartialMatch(name, tests) && !names_other_work(name) &&
         !source::contains_any(name, {"latest", "attest"});
}

/// Whether a tox or nox command runs tests, and not only a linter, the docs or the like.
bool chooses_test_environment(const std::string& command) {
  static const RE2 chosen{R"( (?:-e ?|-[sfm] |--(?:env|sessions?)[ =])(\S+))"};
  static const RE2 of_tests{R"(^(py(py)?($|[\d$-])|\d|\$)|test|unit|integration)"};
  std::string names;
  if (!RE2::PartialMatch(command, chosen, &names)) return true;
  return std::ranges::any_of(split(names, ','), [](std::string_view name) {
    return RE2::PartialMatch(name, of_tests) && !names_other_work(name);
  });
}

class ScriptReader {
 public:
  ScriptReader(Layout& layout, const std::string& folder) : layout_{layout} { enter(folder); }

  Purpose of_script(const std::string& script) {
    Purpose purpose = Purpose::other;
    for (const std::vector<std::string>& words : simple_commands(script)) {
      if (words.size() == 2 && words[0] == "cd") enter(words[1]);
      purpose = std::max(purpose, of_command(words));
    }
    return purpose;
  }

 private:
  void enter(const std::string& folder) {
    folder_ = (fs::path{folder_} / folder).lexically_normal().generic_string();
    if (folder_.ends_with('/')) folder_.pop_back();
    if (folder_ == ".") folder_.clear();
  }

  /// Skips wrappers that only start another program, as in `xvfb-run uv run --frozen pytest`.
  Purpose of_command(CommandWords words) {
    static const RE2 passes_on{
        R"(\w+=.*|\d+[smh]?|if|then|else|do|!|\{|sudo|env|time|timeout|nice|xvfb-run|dbus-run-session|)"
        R"(bash|sh|(python|pypy)[\d.]*|uvx?|poetry|pdm|pipenv|pipx|hatch|rye|pixi|conda|micromamba|)"
        R"(coverage|node|npx|npm|pnpm|yarn|bunx?|tsx|nyc|c8|cross-env|dotenv|bundle|ruby|php|composer|rustup|)"
        R"(mise|nix|develop|run|exec|dlx|tool|-.*)"};
    static const RE2 takes_package{"--(with|from|package|extra|group|spec)"};
    bool in_container = false;
    for (std::size_t at = 0; at < words.size(); ++at) {
      const std::string before = at == 0 ? "" : words[at - 1];
      if (RE2::FullMatch(before, takes_package)) continue;
      if (const auto purpose = of_program(words.subspan(at)))
        return in_container && purpose != Purpose::tests ? Purpose::other : *purpose;
      const std::string program{file_name_of(words[at])};
      in_container = in_container || program.starts_with("docker");
      const bool may_be_value =
          before.starts_with('-') && before != "-m" && before != "--" && !contains(before, "=");
      if (in_container ? program == "build" || program == "install"
                       : !may_be_value && !RE2::FullMatch(words[at], passes_on) &&
                             !RE2::FullMatch(program, passes_on))
        break;
    }
    return Purpose::other;
  }

  /// Returns nullopt if the first word is not a known program.
  std::optional<Purpose> of_program(CommandWords words) {
    static const RE2 only_asks{R"( --(version|help|collect-only|list\S*|showconfig|dry-run)( |$))"};
    static const RE2 skips_tests{
        R"( (--notest|--install-only|--no-run|-x test|-D(skipTests|maven\.test\.skip)(=true)?)( |$))"};
    static const RE2 tests{
        R"(^(py\.?test|unittest|nose2|nosetests|trial|jest|vitest|_?mocha|ava|tap|jasmine|karma start|)"
        R"(cypress run|rspec|(simple-)?phpunit|pest|paratest|ctest|gotestsum|ginkgo|)"
        R"((go|dotnet|deno|bun|mix|swift|dart|flutter|bazel(isk)?|rails|artisan|hatch|meson|playwright|ng|)"
        R"(react-scripts|manage\.py|setup\.py|django(-admin)?|sbt|zig build|stack|cabal) test(:\S+)?|)"
        R"((cargo|cross)( \+\S+)? (test|nextest run|tarpaulin|llvm-cov($| --| nextest)\S*|hack( \S+)* test)|)"
        R"((node|tsx)( \S+)* --test|mvnw?( \S+)* (test|verify|package|install)|)"
        R"(gradlew?( \S+)* (\S*:)?(test\w*|\w+Tests?|check|build))( |$))"};
    static const RE2 builds{
        R"(^(cmake|ninja|configure|autoreconf|autogen\.sh|meson (setup|compile)|protoc|maturin|webpack|rollup|)"
        R"(tsup|tsc( -[bp].*| --(build|project).*)?$|(vite|next|ng) build|(go|buf|prisma) generate|)"
        R"(go build( \S+)* -o|go install \.\S*|cargo build|gradlew?( \S+)* \S*(assemble|[jJ]ar|installDist)|)"
        R"(dotnet (build|restore)|composer (install|update)|setup\.py (build\w*|develop))( |$))"};
    static const RE2 installs_project{
        R"(^(pip3? install( \S+)* (-e ?|--editable[ =])?(\.(/\S*|\[\S*)?|dist/\S+)|uv sync|(poetry|pdm) install)( |$))"};
    static const RE2 installs_packages{
        R"(^((npm|pnpm|yarn|bun) (ci|i|install)( -\S+)*|yarn( -\S+)*)$)"};
    static const RE2 prepares{R"(^(mkdir|(uv )?build)( |$))"};
    static const RE2 script_file{R"((?:.*/([\w-]+)|(?:.*/)?([\w-]+)\.(?:sh|bash|py|[cm]?js|rb)))"};

    const std::string program{file_name_of(words.front())};
    std::string command = program;
    for (const std::string& word : words.subspan(1)) command += " " + word;
    if (command.starts_with("uv pip ")) command.erase(0, 3);
    const bool has_environments = program == "tox" || program == "nox";
    if (RE2::PartialMatch(command, only_asks)) return Purpose::other;
    if (has_environments ? chooses_test_environment(command) : RE2::PartialMatch(command, tests))
      return RE2::PartialMatch(command, skips_tests) ? Purpose::builds : Purpose::tests;
    if (RE2::PartialMatch(command, builds))
      return contains(command, "--noEmit") ? Purpose::other : Purpose::builds;
    if (RE2::PartialMatch(command, installs_project))
      return has_native_code() ? Purpose::builds : Purpose::prepares;
    if (RE2::PartialMatch(command, installs_packages))
      return builds_when_installed() ? Purpose::builds : Purpose::other;
    if (RE2::PartialMatch(command, prepares)) return Purpose::prepares;
    if (std::string bare, stem; RE2::FullMatch(words.front(), script_file, &bare, &stem)) {
      if (names_tests(bare + stem)) return Purpose::tests;
      if (bare + stem == "build") return Purpose::builds;
    }
    const Purpose of_its_tasks = of_tasks(program, words.subspan(1));
    return of_its_tasks == Purpose::other ? std::nullopt : std::optional{of_its_tasks};
  }

  /// The purpose of a task runner's command, judged by the scripts or targets that it names.
  Purpose of_tasks(const std::string& program, CommandWords arguments) {
    static const RE2 takes_one{"npm|pnpm|yarn|bun|deno|lerna|composer|hatch|pdm|pixi|poe|mise"};
    static const RE2 takes_many{
        "g?make|just|task|rake|bake|inv(oke)?|turbo|nx|grunt|gulp|run-[sp]|npm-run-all"};
    static const RE2 no_task{
        R"(-.*|\w+=.*|\d+|\$|run|run-script|run-many|affected|task|workspaces|foreach)"};
    static const RE2 takes_value{"workspace|-[CFfe]|--(filter|workspace|prefix|dir|cwd|scope)"};
    const bool has_one = RE2::FullMatch(program, takes_one);
    if (!has_one && !RE2::FullMatch(program, takes_many)) return Purpose::other;
    std::vector<std::string> tasks;
    for (std::size_t at = 0; at < arguments.size() && arguments[at] != "--"; ++at) {
      if (RE2::FullMatch(arguments[at], takes_value)) {
        ++at;
      } else if (!RE2::FullMatch(arguments[at], no_task)) {
        tasks.push_back(arguments[at]);
      }
    }
    if (tasks.empty() && program == "rake") return Purpose::tests;
    if (tasks.empty() && program.ends_with("make")) return Purpose::builds;
    if (has_one && !tasks.empty()) tasks.resize(1);
    Purpose purpose = Purpose::other;
    for (const std::string& task : tasks) purpose = std::max(purpose, of_task(program, task));
    return purpose;
  }

  Purpose of_task(const std::string& program, const std::string& task) {
    static const RE2 builds{R"(^(all$|(build|compile|bundle|dist|generate|codegen|proto)\b))"};
    static const RE2 for_people{"doc|storybook|site|image"};
    if (RE2::PartialMatch(task, builds))
      return RE2::PartialMatch(task, for_people) ? Purpose::other : Purpose::builds;
    if (names_other_work(task)) return Purpose::other;
    if (names_tests(task) || (program == "npm" && task == "t")) return Purpose::tests;
    const bool is_make = program.ends_with("make");
    const auto script =
        is_make ? make_rule(layout_, folder_, task)
                : json_text(layout_.manifest(
                                folder_, program == "composer" ? "composer.json" : "package.json"),
                            "scripts/" + task);
    // Assume that `check` runs tests: Autotools write their Makefile only during the build.
    if (!script) return task == "check" ? Purpose::tests : Purpose::other;
    // Scripts may call each other in a cycle.
    if (!visited_.insert(task).second) return Purpose::other;
    return of_script(*script) == Purpose::tests ? Purpose::tests : Purpose::other;
  }

  /// The base's checkout reuses installed packages, but must compile the project's own code again.
  bool has_native_code() {
    return source::contains_any(
        layout_.text(folder_, "setup.py") + layout_.text(folder_, "pyproject.toml"),
        {"ext_modules", "ext-modules", "Cython", "maturin", "setuptools-rust", "scikit-build",
         "meson-python"});
  }

  bool builds_when_installed() {
    const json::value& package = layout_.manifest(folder_, "package.json");
    return source::contains_any(
        json_text(package, "scripts/prepare") + json_text(package, "scripts/postinstall"),
        {"build", "tsc", "generate"});
  }

  Layout& layout_;
  std::string folder_;
  std::set<std::string> visited_;
};

}  // namespace

bool names_other_work(std::string_view name) {
  static const RE2 other{
      R"((?i)(^|[^a-z])((es)?lint\w*|format\w*|fmt|style|types?|type-?check|typing|mypy|tsc|dts|docs?|bench\w*|)"
      R"(fuzz\w*|install|deps|setup|prepare|clean|watch|release|publish|deploy)($|[^a-z]))"};
  return RE2::PartialMatch(name, other);
}

std::optional<std::string> make_rule(Layout& layout, const std::string& folder,
                                     const std::string& target) {
  const RE2 rule{"(?m)^" + RE2::QuoteMeta(target) + R"( *:([^=\n]*)$((?:\n\t.*)*))"};
  std::string prerequisites;
  std::string recipe;
  if (!RE2::PartialMatch(layout.text(folder, "Makefile"), rule, &prerequisites, &recipe))
    return std::nullopt;
  recipe = replace_all(replace_all(recipe, "\t@", "\t"), "$(MAKE)", "make");
  return "make" + prerequisites +
         replace_all(replace_all(recipe, "$(GO)", "go"), "$(PYTHON)", "python");
}

Purpose purpose_of(Layout& layout, const std::string& folder, const std::string& script) {
  return ScriptReader{layout, folder}.of_script(script);
}

}  // namespace flaky::setup
