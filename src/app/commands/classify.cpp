#include "app/commands/classify.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <ostream>
#include <set>

#include "app/common_options.hpp"
#include "app/diagnosis/settings.hpp"
#include "app/read_history.hpp"
#include "render/diagnoses.hpp"
#include "source/local_tree.hpp"
#include "support/progress.hpp"

namespace flaky::app::classifying {
namespace {

namespace fs = std::filesystem;

bool lies_in(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

/// A source is named from the current folder or else from the repository's root.
std::vector<fs::path> existing_sources(const Options& options) {
  std::vector<fs::path> sources;
  for (const std::string& name : options.operands) {
    std::error_code missing;
    fs::path path = fs::canonical(name, missing);
    if (missing) path = fs::canonical(fs::path{options.text("repo-root")} / name, missing);
    if (missing) throw Error{"Source not found: " + name};
    sources.push_back(std::move(path));
  }
  return sources;
}

/// `--repo-root`; but for sources outside the current folder, their own repository or folder.
fs::path root_for(const std::vector<fs::path>& sources, const Options& options) {
  const auto holds_all = [&](const fs::path& folder) {
    return std::ranges::all_of(sources,
                               [&](const fs::path& path) { return lies_in(path, folder); });
  };
  std::error_code missing;
  fs::path root = fs::canonical(options.text("repo-root"), missing);
  if (missing)
    throw Error{"The repository root " + options.text("repo-root") + " is not a folder."};
  if (holds_all(root)) return root;
  if (options.given("repo-root")) {
    throw UsageError{fmt::format("Every SOURCE must be inside --repo-root, {}.", root.string())};
  }
  for (root = sources[0]; !fs::is_directory(root) || !holds_all(root);) root = root.parent_path();
  for (fs::path above = root; above.has_relative_path(); above = above.parent_path()) {
    if (std::error_code hidden; fs::exists(above / ".git", hidden)) return above;
  }
  return root;
}

std::vector<source::Definition> tests_below(const std::vector<fs::path>& sources,
                                            const fs::path& root, source::Locator& locator,
                                            std::vector<Warning>& warnings) {
  std::vector<source::Definition> tests;
  std::set<std::string> read;
  for (const fs::path& source : sources) {
    const std::string relative = source == root ? "" : source.lexically_relative(root).string();
    std::vector<std::string> files{relative};
    if (fs::is_directory(source)) {
      files = locator.test_files();
      std::erase_if(files,
                    [&](const std::string& file) { return !source::is_below(file, relative); });
    }
    bool any = false;
    for (const std::string& file : files) {
      const auto found = locator.tests_in(file);
      any = any || !found.empty();
      if (read.insert(file).second) tests.insert(tests.end(), found.begin(), found.end());
    }
    if (!any) {
      warnings.push_back({relative.empty() ? "." : relative,
                          "no tests in Python, JavaScript, TypeScript, Java, Go, Ruby or Rust"});
    }
  }
  return tests;
}

ExitCode run(const Options& options, const Context& context) {
  const auto rules = read_cause_rules(options);
  const auto model = ModelSession::open(options, context);
  const diagnose::RatingSettings settings = read_rating_settings(options, model.get());
  const std::vector<fs::path> sources = existing_sources(options);
  const fs::path root = root_for(sources, options);
  source::LocalTree tree{root};
  source::Locator locator{tree};
  diagnose::Codebase codebase{tree, locator};

  std::vector<Warning> warnings;
  const auto tests = tests_below(sources, root, locator, warnings);
  log_warnings(warnings);
  std::vector<diagnose::Rating> ratings;
  {
    Progress progress{"Rating tests"};
    for (const source::Definition& test : tests) {
      progress.show(ratings.size(), tests.size());
      auto rating = rate(test, codebase, settings, *rules, model ? &model->chat() : nullptr);
      if (rating) ratings.push_back(std::move(*rating));
    }
  }
  if (model) {
    for (std::string& problem : model->finish()) warnings.push_back({"", std::move(problem)});
    if (model->only_showing()) return ExitCode::ok;
  }
  std::ranges::stable_sort(ratings, std::greater{}, &diagnose::Rating::risk);
  context.out << (options.text("format") == "json"
                      ? render::ratings_json(ratings, warnings)
                      : render::ratings_text(ratings, options.flag("all"), {context.colour}));
  return ExitCode::ok;
}

}  // namespace
}  // namespace flaky::app::classifying

namespace flaky::app {

Command classify_command() {
  return {.name = "classify",
          .operands = "SOURCE...",
          .summary = "rate how likely tests with no history are to flake",
          .min_operands = 1,
          .options = concat({format_option(),
                             {{"all", "", "false", "List the tests that do not look risky too."},
                              repository_options().front()},
                             rating_options(),
                             cause_rule_options(),
                             model_command_options()}),
          .run = classifying::run};
}

}  // namespace flaky::app
