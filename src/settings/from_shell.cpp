#include "settings/from_shell.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "github/event.hpp"
#include "settings/file.hpp"
#include "settings/option_keys.hpp"
#include "settings/trust.hpp"
#include "support/error.hpp"
#include "support/filesystem.hpp"
#include "support/log.hpp"
#include "support/paths.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky {
namespace {

std::optional<pipeline::CiJob> find_ci_job(const Context& context) {
  if (context.environment.get("GITHUB_EVENT_NAME").empty())
    return pipeline::read_ci_job(context.environment);
  const github::Event event = github::read_event(context.environment, context.now);
  return pipeline::CiJob{.run = event.subject,
                         .default_branch = event.default_branch,
                         .base_branch = event.base_branch,
                         .base_commit = event.base_commit};
}

SettingsFile valid_or_throw(SettingsFile file, const fs::path& path) {
  if (file.problems.empty()) return file;
  std::vector<std::string> lines;
  lines.reserve(file.problems.size());
  for (const auto& [line, message] : file.problems)
    lines.push_back(fmt::format("{}:{}: {}", path.lexically_normal().string(), line, message));
  throw UsageError{join(lines, "\n")};
}

/// Warns if the repository's root has a settings file, since only the given root is searched.
void point_to_settings_above(const fs::path& root) {
  std::error_code absent;
  fs::path folder = fs::canonical(root, absent);
  while (folder.has_relative_path() && !is_there(folder / ".git")) folder = folder.parent_path();
  if (!is_there(folder / ".git") || !is_there(folder / kSettingsPath)) return;
  log::warn(
      fmt::format("{} is not read, since this is not the repository's root. Name that with "
                  "--repo-root, or the file with --settings.",
                  (folder / kSettingsPath).string()));
}

class SettingsReader {
 public:
  SettingsReader(const Options& options, const Context& context)
      : options_{options},
        context_{context},
        root_{options.has(opt::kRepoRoot) ? options[opt::kRepoRoot] : "."},
        git_{root_, context.environment} {}

  [[nodiscard]] bool judges() const {
    return !options_.command.empty() ||
           (options_.has(opt::kCurrent) && options_.given(opt::kCurrent));
  }

  ChosenSettings read() {
    if (const std::string named = options_[opt::kSettings]; !named.empty()) {
      source = named;
      if (named == "none") return {};
      return {.values = valid_or_throw(parse_settings(read_file(named)), named).values};
    }
    if (is_there(root_ / kSettingsPath)) {
      own_ = parse_settings(read_file(root_ / kSettingsPath));
    } else {
      point_to_settings_above(root_);
    }
    if (!judges()) return of_the_working_tree();
    const pipeline::Position& local = located();
    // With no base, use the working tree if it has no settings file, so that a shallow clone keeps
    // a working gate. Without git, `--diff` still shows whether the change edits the file.
    const bool has_diff = options_.has(opt::kDiff) && options_.given(opt::kDiff);
    if (local.base_commit.empty() &&
        (!own_ || local.base_unknown.empty() || (local.head.empty() && has_diff)))
      return of_the_working_tree();
    source = fmt::format("the base commit's {}", kSettingsPath);
    SettingsVersions versions{
        .base_name = "the base commit", .own = own_, .own_is_a_change = true, .can_gate = true};
    try {
      if (local.base_commit.empty()) throw Error{local.base_unknown};
      versions.base = of_the_base();
    } catch (const Error& error) {
      versions.base_unread =
          std::string{error.what()} + " Or give the base's file with --settings.";
    }
    ChosenSettings chosen = choose_settings(versions, options_);
    for (std::string& notice : chosen.use.notices)
      notice += fmt::format(" To try it now, pass --settings {}.", kSettingsPath);
    chosen.use.base_commit = local.base_commit;
    return chosen;
  }

  void resolve_paths(ChosenSettings& chosen) const {
    for (auto& [name, value] : chosen.values) {
      if (!find_setting(name)->holds_paths || value.empty()) continue;
      const auto from_root = [&](auto path) { return (root_ / path).lexically_normal().string(); };
      value = join(transformed(split(value, '\n'), from_root), "\n");
    }
  }

  std::string source{kSettingsPath};

 private:
  const pipeline::Position& located() {
    if (local_) return *local_;
    pipeline::ChangeHints hints{.in_ci = pipeline::is_in_ci(context_.environment)};
    try {
      hints = read_change_hints(options_, context_);
    } catch (const Error&) {
      // Only commands that run tests need the CI service's details. For the others, git is enough.
      if (!options_.command.empty()) throw;
    }
    hints.may_fetch = own_ || !options_.command.empty();
    return local_.emplace(pipeline::locate_change(git_, hints));
  }

  SettingsFile of_the_base() {
    const std::string& base = located().base_commit;
    return parse_settings(base.empty() ? "" : git_.file_at(base, kSettingsPath).value_or(""));
  }

  /// The working tree's settings. Since it may be untrusted, all guarded keys are dropped unless
  /// they match the base's.
  ChosenSettings of_the_working_tree() {
    ChosenSettings chosen{.use = {.from_working_tree = true}};
    if (own_) chosen.values = valid_or_throw(*own_, root_ / kSettingsPath).values;
    std::vector<std::string> guarded;
    for (const auto& [name, value] : chosen.values) {
      if (find_setting(name)->kind == Setting::Kind::guarded && options_.has({name}))
        guarded.push_back(name);
    }
    if (guarded.empty()) return chosen;
    const SettingsFile base = of_the_base();
    const auto differs = [&](const std::string& name) {
      return base.value_of(name) != chosen.values.at(name);
    };
    const bool drops_address = options_.has(opt::kLlmBaseUrl) &&
                               base.values.contains(opt::kLlmBaseUrl.name) &&
                               !chosen.values.contains(opt::kLlmBaseUrl.name);
    if (!drops_address && std::ranges::none_of(guarded, differs)) return chosen;
    chosen.use.may_lack_model_address =
        drops_address || chosen.values.contains(opt::kLlmBaseUrl.name);
    for (const std::string& name : guarded) chosen.values.erase(name);
    log::warn(fmt::format(
        "{} in {} are ignored, since they differ from the base commit's. If you trust this "
        "file, pass --settings {}.",
        join(guarded, ", "), kSettingsPath, (root_ / kSettingsPath).lexically_normal().string()));
    return chosen;
  }

  const Options& options_;
  const Context& context_;
  fs::path root_;
  source::Git git_;
  std::optional<SettingsFile> own_;
  std::optional<pipeline::Position> local_;
};

}  // namespace

void read_shell_settings(Options& options, const Context& context,
                         const std::vector<opt::Key>& except) {
  SettingsReader reader{options, context};
  ChosenSettings chosen = reader.read();
  reader.resolve_paths(chosen);
  if (!reader.judges()) chosen.values.erase(opt::kFailOn);
  for (const opt::Key& key : except) chosen.values.erase(key);
  apply_settings(std::move(chosen), reader.source, options);
  for (const std::string& notice : options.settings.notices) log::notice(notice);
}

pipeline::ChangeHints read_change_hints(const Options& options, const Context& context) {
  const source::Git git{options.has(opt::kRepoRoot) ? options[opt::kRepoRoot] : ".",
                        context.environment};
  const auto text = [&](const opt::Text& key) { return options.has(key) ? options[key] : ""; };
  pipeline::ChangeHints hints{.job = find_ci_job(context),
                              .in_ci = pipeline::is_in_ci(context.environment),
                              .base = text(opt::kBase),
                              .default_branch = text(opt::kDefaultBranch),
                              .now = context.now};
  // Reuse the base found for the settings, which may have cost a fetch, unless the file sets the
  // default branch: that may change the base.
  const bool is_known =
      !options.settings.base_commit.empty() &&
      !(options.has(opt::kDefaultBranch) && options.from_file(opt::kDefaultBranch));
  hints.base_commit =
      is_known ? options.settings.base_commit : pipeline::resolve_base(git, hints.base);
  if (const std::string branch = text(opt::kBaseBranch); !branch.empty())
    hints.base_commit = git.merge_base(branch, false);
  return hints;
}

}  // namespace flaky
