#include "setup/setup.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "support/error.hpp"
#include "support/text.hpp"

namespace flaky::setup {
namespace {

std::string sole_tests_folder(const Layout& layout) {
  static const RE2 top{"(tests?|specs?|__tests__)/.*"};
  std::set<std::string> folders;
  for (const std::string& path : layout.files()) {
    if (std::string folder; RE2::FullMatch(path, top, &folder)) folders.insert(folder);
  }
  return folders.size() == 1 ? *folders.begin() : "";
}

/// What triggers a workflow, ordered by how likely it is to run the project's usual tests.
enum class Trigger : std::uint8_t { pull_request, push, other };

Trigger trigger_of(const Yaml& workflow) {
  const Yaml& on = workflow["on"];
  const auto has = [&](std::string_view event) {
    return on.text == event || on.has(event) ||
           std::ranges::count(on.items, event, &Yaml::text) > 0;
  };
  if (has("pull_request") || has("merge_group") || has("workflow_call"))
    return Trigger::pull_request;
  const bool only_tags = on["push"].has("tags") && !on["push"].has("branches");
  return has("push") && !only_tags ? Trigger::push : Trigger::other;
}

void note_our_action(const std::string& path, const std::string& text, Repository& repository) {
  static const RE2 ours{R"((?m)^[^#\n]*uses:\s*["']?([\w.-]+/flaky-detector)(?:/run)?(@[\w./-]+))"};
  std::string name;
  std::string version;
  if (!RE2::PartialMatch(text, ours, &name, &version)) return;
  repository.action = name + version;
  const bool scheduled = contains(text, "schedule:") && contains(text, "contents: write");
  repository.has_schedule = repository.has_schedule || scheduled;
  if (contains(text, "pull_request")) repository.our_workflows.push_back(clean_line(path));
}

/// Skips duplicates: jobs with the same commands on the same system differ only in versions or
/// patches.
void add_suite(Suite suite, std::vector<Suite>& suites) {
  const auto commands_of = [](const Suite& one) {
    const Yaml& runner = one.job["runs-on"];
    std::string text =
        names_windows_or_macos(runner) ? source::yaml_text(Yaml{}.set("runs-on", runner)) : "";
    for (const TestStep& test : one.tests)
      text += test.inputs["working-directory"].text + "\n" + test.inputs["command"].text + "\n";
    return text;
  };
  const auto same = std::ranges::find(suites, commands_of(suite), commands_of);
  if (same == suites.end()) {
    suites.push_back(std::move(suite));
  } else if (!same->obstacle.empty() && suite.obstacle.empty()) {
    *same = std::move(suite);
  }
}

void read_workflows(Layout& layout, Repository& repository) {
  source::Paths paths = layout.workflows();
  std::erase_if(paths,
                [](auto& path) { return !path.ends_with(".yml") && !path.ends_with(".yaml"); });
  // The usual tests are more likely in `test.yml` than in `test-old-versions.yml`.
  std::ranges::stable_sort(paths, {}, [](const std::string& path) {
    return std::pair{!source::contains_any(source::stem_of(path), {"test", "ci", "build"}),
                     source::stem_of(path).size()};
  });
  std::map<Trigger, std::vector<Suite>> suites;
  for (const std::string& path : paths) {
    const std::string& text = layout.text("", path);
    note_our_action(path, text, repository);
    try {
      const Yaml workflow = source::parse_yaml(text, clean_line(path));
      for (const Yaml& job : workflow["jobs"].items) {
        if (names_other_work(job.key) && !contains(lowercase(job.key), "test")) continue;
        auto suite = read_suite(layout, workflow, job);
        if (job.has("uses") && !job["uses"].text.starts_with("./") &&
            trigger_of(workflow) != Trigger::other) {
          repository.notes.push_back(
              clean_line(fmt::format("The job {} of {} calls another repository's workflow, so any "
                                     "tests that it runs are not seen.",
                                     job.key, path)));
        }
        if (!suite) continue;
        suite->workflow = path;
        add_suite(std::move(*suite), suites[trigger_of(workflow)]);
      }
    } catch (const Error& error) {
      repository.notes.push_back(fmt::format("{} That workflow is left out.", error.what()));
    }
  }
  suites.erase(Trigger::other);
  if (!suites.empty()) repository.suites = std::move(suites.begin()->second);
}

/// Folders below `src` are not checked: there, names like com/acme/samples are the project's own.
bool is_the_projects_own(std::string_view folder) {
  static const RE2 foreign{
      R"(/(?:\.[^/]+|vendor|third[_-]?party|extern(?:al)?|examples?|samples?|templates?|)"
      R"((?:__|test[_-]?)?fixtures?(?:__)?|test[_-]?data|_deps|buildSrc)/)"};
  const std::string path = "/" + std::string{folder} + "/";
  return !RE2::PartialMatch(path.substr(0, path.find("/src/")) + "/", foreign);
}

}  // namespace

Repository survey_repository(source::SourceTree& tree) {
  Layout layout{tree};
  Repository repository{.tests_root = sole_tests_folder(layout)};
  read_workflows(layout, repository);
  if (!repository.suites.empty()) return repository;
  const Yaml jobs = jobs_for_projects(layout);
  for (const Yaml& job : jobs.items) {
    if (auto suite = read_suite(layout, {}, job)) repository.suites.push_back(std::move(*suite));
  }
  return repository;
}

Layout::Layout(source::SourceTree& tree) : project_{tree, ""} {
  for (const std::string& path : project_.index().all()) {
    if (is_the_projects_own(source::folder_of(path))) files_.push_back(path);
  }
}

source::Paths Layout::files_named(std::string_view expression) const {
  const RE2 pattern{std::string{expression}};
  source::Paths found;
  for (const std::string& path : files_) {
    if (RE2::FullMatch(file_name_of(path), pattern)) found.push_back(path);
  }
  return found;
}

bool Layout::has(std::string_view folder, std::string_view name) {
  return project_.index().has(source::path_in(folder, name));
}

const std::string& Layout::text(std::string_view folder, std::string_view name) {
  return project_.text(source::path_in(folder, name));
}

const json::value& Layout::manifest(std::string_view folder, std::string_view name) {
  return project_.manifest(source::path_in(folder, name));
}

std::optional<std::string> Layout::nearest_with(const std::string& folder, source::Words names) {
  for (const std::string& above : source::folders_above(source::path_in(folder, "file"))) {
    if (std::ranges::any_of(names, [&](auto name) { return has(above, name); })) return above;
  }
  return std::nullopt;
}

}  // namespace flaky::setup
