// Starts the input `command` as the runner starts a `run:` step.

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "action/step.hpp"
#include "execute/arguments.hpp"
#include "execute/test_command.hpp"
#include "source/workflow.hpp"
#include "support/checksum.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/filesystem.hpp"
#include "support/log.hpp"
#include "support/process.hpp"

namespace flaky::action {
namespace {

using source::Yaml;

/// The runner does not tell an action its job's `defaults.run`, so they are read from the checkout.
Yaml read_run_defaults(Step& step) {
  static const RE2 reference{"([^/]+/[^/]+)/([^@]+)@.*"};
  std::string repository = step.event.repository;
  std::string path = step.event.subject.workflow;
  RE2::FullMatch(step.inputs[opt::kJobWorkflow], reference, &repository, &path);
  if (repository != step.event.repository) return {};
  try {
    const Yaml workflow = source::parse_yaml(step.checkout.read(path).value_or(""), path);
    const Yaml& job = workflow["jobs"][step.event.job];
    // A job without steps calls another workflow, which does not inherit these defaults.
    return job.has("steps") ? source::run_defaults(workflow, job) : Yaml{};
  } catch (const Error& error) {
    log::warn(fmt::format("The job's `defaults.run` are not used. {}", error.what()));
    return {};
  }
}

/// Returns the job's default for `input`; empty if it has none, or we cannot evaluate it.
std::string default_for(const Step& step, const Yaml& defaults, const opt::Key& input) {
  if (defaults[input.name].empty()) return {};
  Yaml variables;
  for (const auto& [name, value] : step.context.environment.variables) variables.set(name, value);
  Yaml known = Yaml{}.set("env", variables);
  known.set("github", Yaml{}.set("workspace", step.event.workspace.string()));
  if (step.inputs[opt::kMatrix].starts_with('{'))
    known.set("matrix", source::parse_yaml(step.inputs[opt::kMatrix], "The input 'matrix'"));
  std::string value = source::with_values(defaults[input.name].text, known);
  if (!contains(value, "${{")) return value;
  log::warn(fmt::format(
      "The job's `defaults.run.{0}` is not used, since only the runner can work out {1}. Give this "
      "step the input '{0}'.",
      input.name, in_backticks(value)));
  return {};
}

/// Whether the command expects to start outside `folder`, as `cd api && pytest` does.
bool is_written_for_the_root(const Step& step, const std::string& folder) {
  const std::string name = fs::path{folder}.lexically_normal().string();
  const RE2 names_it{fmt::format(R"((?:\bcd (?:\./)?{0}(?:[\s;&]|$)|\s(?:\./)?{0}/))",
                                 RE2::QuoteMeta(name.substr(0, name.find_last_not_of('/') + 1)))};
  return RE2::PartialMatch(" " + step.inputs[opt::kCommand], names_it) &&
         !exists(step.event.workspace / folder / folder);
}

std::string default_shell(const Environment& environment) {
  if (!kSystem.is_posix) return find_program("pwsh", environment).empty() ? "powershell" : "pwsh";
  return program_output({"bash", "--version"}, environment) ? "bash" : "sh";
}

/// The script needs no clean-up, since the runner empties RUNNER_TEMP after each job.
fs::path write_script(const std::string& script, std::string_view ending,
                      const Environment& environment) {
  fs::path file = fs::absolute(fs::path{environment.get("RUNNER_TEMP")} /
                               fmt::format("flaky-detector-{}{}", checksum(script), ending));
  write_file(file, script + "\n");
  return file;
}

/// Returns the command that runs `script` in `shell`, which is a name or a command with `{0}` for
/// the script's file.
execute::Words command_in(std::string shell, std::string script, const Environment& environment,
                          const fs::path& folder) {
  if (shell.empty()) shell = default_shell(environment);
  const auto is_program = [&](const execute::Words& words) {
    return !find_program(words.front(), environment, folder).empty();
  };
  if (shell == "bash" || shell == "sh") {
    // The runner's own default has no `pipefail`, but then `pytest | tee log` could never fail.
    execute::Words words{shell, "-e"};
    if (shell == "bash") words.insert(words.end(), {"-o", "pipefail"});
    execute::Words own = execute::command_of_script(script, words);
    // On Windows only the shell can start a script, or understand a path such as `/d/a`.
    if (kSystem.is_posix || (own.front() != "env" && is_program(own) && !contains(script, " /")))
      return own;
    words.insert(words.end(), {"-c", script});
    return words;
  }
  if (!kSystem.is_posix && (shell == "pwsh" || shell == "powershell" || shell == "cmd")) {
    // Skip the shell if possible, so that we can detect the test runner and pass it flags.
    if (auto words = execute::read_windows_command(script); words && is_program(*words))
      return *words;
    if (shell == "cmd") {
      script = replace_all(replace_all("@echo off\n" + script, "\r\n", "\n"), "\n", "\r\n");
      return {write_script(script, ".cmd", environment).string()};
    }
  }

  const std::string form = shell == "python" ? "python {0}"
                           : shell == "pwsh" || (shell == "powershell" && !kSystem.is_posix)
                               ? shell + R"( -command ". '{0}'")"
                               : shell;
  // On Windows a backslash separates folders, so it must not be read as an escape.
  const auto read =
      execute::read_shell_script(kSystem.is_posix ? form : replace_all(form, "\\", "/"));
  if (!read || read->commands.size() != 1 || !contains(form, "{0}")) {
    throw UsageError{fmt::format(
        "The shell is '{}'. It must be bash, sh, python, pwsh, {}or a command with {{0}} for the "
        "script's file, such as 'bash -l {{0}}'.",
        shell, kSystem.is_posix ? "" : "powershell, cmd, ")};
  }
  execute::Words words = read->commands.front();
  // Pass the script as an argument, so that we can detect its test runner and pass it flags.
  static const RE2 posix{R"((\S*/)?(ba)?sh( [+-][abd-z]+| --[a-z]+| pipefail)* \{0\})"};
  if (RE2::FullMatch(form, posix)) {
    words.back() = "-c";
    words.push_back(std::move(script));
    return words;
  }
  const std::string program = program_name(words.front());
  const bool is_pwsh = program == "pwsh" || program == "powershell";
  if (is_pwsh) {
    script = "$ErrorActionPreference = 'stop'\n" + script +
             "\nif ((Test-Path -LiteralPath variable:\\LASTEXITCODE)) { exit $LASTEXITCODE }";
  }
  // Windows PowerShell reads a script as UTF-8 only if it has a byte order mark.
  if (program == "powershell") script.insert(0, "\xef\xbb\xbf");
  const fs::path file = write_script(script,
                                     is_pwsh            ? ".ps1"
                                     : program == "cmd" ? ".cmd"
                                                        : "",
                                     environment);
  for (std::string& word : words) word = replace_all(word, "{0}", native_text(file));
  return words;
}

}  // namespace

StepCommand read_command(Step& step) {
  const Yaml defaults = read_run_defaults(step);
  std::string shell = step.inputs[opt::kShell];
  if (shell.empty()) shell = default_for(step, defaults, opt::kShell);
  std::string folder = step.inputs[opt::kWorkingDirectory];
  if (folder.empty()) {
    folder = default_for(step, defaults, opt::kWorkingDirectory);
    if (!folder.empty() && is_written_for_the_root(step, folder)) folder.clear();
    if (!folder.empty())
      log::info(fmt::format("The command starts in {}, as the job's `defaults.run` say.", folder));
  }
  if (!fs::is_directory(step.event.workspace / folder)) {
    throw UsageError{
        fmt::format("The {} 'working-directory' is '{}', which is no folder.",
                    step.inputs.given(opt::kWorkingDirectory) ? "input" : "job's default", folder)};
  }
  return {command_in(shell, step.inputs[opt::kCommand], step.context.environment,
                     step.event.workspace / folder),
          folder};
}

}  // namespace flaky::action
