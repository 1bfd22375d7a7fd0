// Finds the test steps of a workflow's job, and what the `run` action needs to take their place.

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "setup/setup.hpp"
#include "source/workflow.hpp"
#include "support/text.hpp"

namespace flaky::setup {
namespace {

/// All the text in a value.
std::string text_within(const Yaml& value) {
  std::string text = value.text;
  for (const Yaml& item : value.items) text += "\n" + text_within(item);
  return text;
}

bool publishes(const Yaml& step) {
  static const RE2 sends{
      R"((?m)^[^#\n]*(\s(publish|deploy)\w*(\s|$)|\b(git|docker|gem|nuget) push|twine upload|release:perform))"};
  static const RE2 migrates{"migrate deploy"};
  std::string script = step["run"].text;
  RE2::GlobalReplace(&script, migrates, "");
  return RE2::PartialMatch(script, sends) || step["with"]["push"].text == "true" ||
         source::contains_any(lowercase(step["uses"].text), {"deploy", "release@", "pypi-publish"});
}

class SuiteReader {
 public:
  SuiteReader(Layout& layout, const Yaml& workflow, const Yaml& job)
      : layout_{layout},
        workflow_{workflow},
        job_{job},
        steps_{job["steps"].items},
        defaults_{source::run_defaults(workflow, job)},
        env_{Yaml{}.merge(workflow["env"]).merge(job["env"])},
        suite_{.name = job.key} {}

  std::optional<Suite> read() {
    suite_.legs = source::matrix_legs(job_["strategy"]["matrix"]);
    for (const Yaml& step : steps_) purposes_.push_back(purpose_of_step(step));
    for (std::size_t at = 0; at < steps_.size(); ++at) {
      if (purposes_[at] == Purpose::tests) suite_.tests.push_back({at, inputs_for(at)});
    }
    if (suite_.tests.empty()) return std::nullopt;
    copy_job();
    suite_.obstacle = find_obstacle();
    return std::move(suite_);
  }

 private:
  [[nodiscard]] const Yaml& setting(const Yaml& step, std::string_view name) const {
    return step.has(name) ? step[name] : defaults_[name];
  }

  Purpose purpose_of_step(const Yaml& step) {
    if (contains(step["uses"].text, "/flaky-detector/run@") && step["with"].has("command"))
      return Purpose::tests;
    if (publishes(step) || setting(step, "shell").text.starts_with("python")) return Purpose::other;
    // The matrix may hold a part of the command, as in `tox -e ${{ matrix.env }}`.
    const Yaml env = Yaml{env_}.merge(step["env"]);
    std::set<std::pair<std::string, std::string>> scripts;
    for (const Yaml& leg : suite_.legs.empty() ? std::vector<Yaml>(1) : suite_.legs) {
      const Yaml known = Yaml{}.set("matrix", leg).set("env", env);
      scripts.emplace(source::with_values(setting(step, "working-directory").text, known),
                      source::with_values(step["run"].text, known));
    }
    Purpose purpose = Purpose::other;
    for (const auto& [folder, script] : scripts)
      purpose = std::max(purpose, purpose_of(layout_, folder, script));
    // One `setup` serves all systems, so leave out steps that run only on Windows or macOS.
    return purpose != Purpose::tests && skips_linux(step) ? Purpose::other : purpose;
  }

  Yaml inputs_for(std::size_t index) {
    const Yaml& step = steps_[index];
    if (step.has("uses")) return step["with"];
    Yaml inputs = Yaml{}.set("command", std::string{trim(step["run"].text)});
    for (const char* name : {"shell", "working-directory"}) {
      if (!setting(step, name).empty()) inputs.set(name, setting(step, name));
    }
    // The action's default shell sets `pipefail`, which a `run:` step's does not.
    if (!inputs.has("shell") && contains(replace_all(step["run"].text, "||", ""), "|"))
      inputs.set("shell", shell_without_pipefail());
    if (std::string script = setup_for(index); !script.empty()) inputs.set("setup", script);
    std::vector<std::string> given;
    for (const char* name : {"GITHUB_TOKEN", "GH_TOKEN", "OPENAI_API_KEY"}) {
      if (env_.has(name) || step["env"].has(name)) given.emplace_back(name);
    }
    if (!given.empty()) inputs.set("pass-env", join(given, "\n"));
    return inputs;
  }

  [[nodiscard]] std::string shell_without_pipefail() const {
    if (job_.has("container")) return "sh";
    return contains(lowercase(text_within(job_["runs-on"]) + text_within(job_["strategy"])),
                    "windows")
               ? "${{ runner.os == 'Windows' && 'pwsh' || 'bash -e {0}' }}"
               : "bash -e {0}";
  }

  /// The earlier steps that build the project, as one script for the base's checkout.
  std::string setup_for(std::size_t index) {
    const Yaml& test = steps_[index];
    std::vector<std::string> scripts;
    bool builds = false;
    for (std::size_t at = 0; at < index; ++at) {
      const auto is_in_both = [&](std::string_view tool) {
        return contains(steps_[at]["run"].text, tool) && contains(test["run"].text, tool);
      };
      // Skip Cargo and Gradle builds too: their test commands build what they need.
      if (purposes_[at] == Purpose::other || purposes_[at] == Purpose::tests ||
          is_in_both("cargo") || is_in_both("gradle"))
        continue;
      builds = builds || purposes_[at] == Purpose::builds;
      scripts.push_back(script_for_base(steps_[at], setting(test, "working-directory").text));
      if (scripts.back().empty() && purposes_[at] == Purpose::prepares) scripts.pop_back();
    }
    if (!builds) return {};
    if (std::ranges::count(scripts, "") == 0) return join(scripts, "\n");
    suite_.lacks_setup = true;
    return {};
  }

  /// The step as a script for the base's checkout. Empty if it could change anything outside that
  /// checkout, or if `sh` could not run it.
  [[nodiscard]] std::string script_for_base(const Yaml& step, const std::string& start) const {
    static const RE2 reaches_out{
        R"(\bsudo\b|\bdocker\b|\b(make|ninja)\b.* install\b|--(install|system|user)(\s|$)|--target install|)"
        R"(\.\./|~/|\bHOME\b|(^|[\s="'])/(bin|etc|home|opt|tmp|usr|var)\b|(?i:runner[._](temp|workspace))|)"
        R"(GITHUB_(ENV|PATH|OUTPUT))"};
    static const RE2 needs_bash{
        R"(\[\[|\b(source|pushd|pipefail|shopt)\s|\$\{\w+[/,^\[]|<<<|<\(|&>)"};
    static const RE2 plain_shell{"(bash|sh)?"};
    // An expression in a script is code, so move a value there from `env` only if it comes from the
    // workflow file itself.
    static const RE2 plain_value{R"(([^'$]|\$\{\{(\s|matrix\.[\w.-]+|'[^']*'|[=!&|()])*\}\})*)"};
    static const RE2 leaves_state{R"(\b(cd|export|set|exit)\b)"};
    static const RE2 job_status{R"(\b(always|success|failure|cancelled)\(\))"};
    static const RE2 braces{R"(\$\{\{|\}\})"};

    const std::string& folder = setting(step, "working-directory").text;
    std::string script{trim(step["run"].text)};
    for (const Yaml& variable : step["env"].items) {
      if (!RE2::FullMatch(variable.text, plain_value)) return {};
      script = fmt::format("export {}='{}'\n{}", variable.key, variable.text, script);
    }
    if (RE2::PartialMatch(folder + "\n" + script, reaches_out) ||
        RE2::PartialMatch(script, needs_bash) ||
        !RE2::FullMatch(setting(step, "shell").text, plain_shell))
      return {};
    if (folder != start) {
      const bool is_absolute = contains(folder, "github.workspace");
      script =
          fmt::format("cd \"{}{}\"\n{}", is_absolute ? "" : "$GITHUB_WORKSPACE/", folder, script);
    }
    if (RE2::PartialMatch(script, leaves_state)) script = "(\n" + script + "\n)";
    std::string condition = step["if"].text;
    // Drop a condition on a cache hit: the base must be built even if the cache skips the step.
    if (condition.empty() || RE2::PartialMatch(condition, job_status) ||
        contains(condition, "cache-hit"))
      return script;
    RE2::GlobalReplace(&condition, braces, "");
    return fmt::format("if ${{{{ !!({}) }}}}; then\n{}\nfi", trim(condition), script);
  }

  /// Copies the job without what ties it to its workflow. A shared `concurrency` would cancel the
  /// original.
  void copy_job() {
    Yaml& copy = suite_.job;
    if (!job_["if"].empty() && !source::contains_any(job_["if"].text, {"needs.", "inputs."}))
      copy.set("if", job_["if"]);
    for (const char* name : {"runs-on", "environment", "container", "services", "timeout-minutes",
                             "continue-on-error", "strategy"}) {
      if (job_.has(name)) copy.set(name, job_[name]);
    }
    // Keep only permissions that the tests may need, such as `id-token` or `packages`.
    Yaml permissions = (job_.has("permissions") ? job_ : workflow_)["permissions"];
    std::erase_if(permissions.items, [](const Yaml& scope) {
      return source::is_one_of(scope.key, {"contents", "actions", "pull-requests"}) ||
             (scope.text != "read" && scope.key != "id-token");
    });
    if (!permissions.items.empty()) copy.set("permissions", permissions);
    if (!env_.empty()) copy.set("env", env_);
    if (!defaults_.empty()) copy.set("defaults", Yaml{}.set("run", defaults_));
    Yaml steps = job_["steps"];
    steps.items.resize(suite_.tests.back().index + 1);
    copy.set("steps", steps);
  }

  [[nodiscard]] std::string find_obstacle() const {
    static const RE2 other_job{R"((^|[^\w.-])needs[.\[])"};
    static const RE2 input{R"((^|[^\w.-])inputs[.\[])"};
    const std::string text = text_within(suite_.job);
    if (RE2::PartialMatch(text, other_job) ||
        (job_.has("needs") && source::contains_any(text, {"download-artifact", "cache/restore"})))
      return "it needs another job's results";
    if (RE2::PartialMatch(text, input)) return "it needs its workflow's inputs";
    if (std::ranges::any_of(suite_.job["steps"].items, publishes))
      return "it publishes something before its tests";
    return {};
  }

  Layout& layout_;
  const Yaml& workflow_;
  const Yaml& job_;
  const std::vector<Yaml>& steps_;
  Yaml defaults_;
  Yaml env_;
  Suite suite_;
  /// One for each step.
  std::vector<Purpose> purposes_;
};

}  // namespace

bool names_windows_or_macos(const Yaml& value) {
  return source::contains_any(lowercase(text_within(value)), {"windows", "macos"});
}

bool skips_linux(const Yaml& step) {
  return names_windows_or_macos(step["if"]) && !source::contains_any(step["if"].text, {"!", "||"});
}

std::string Suite::origin() const {
  return workflow.empty() ? "the project's files"
                          : clean_line(fmt::format("the job {} of {}", name, workflow));
}

std::optional<Suite> read_suite(Layout& layout, const Yaml& workflow, const Yaml& job) {
  return SuiteReader{layout, workflow, job}.read();
}

}  // namespace flaky::setup
