#include "reports/discovery.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "reports/listing.hpp"
#include "reports/report.hpp"
#include "support/paths.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

/// Whether the folder holds third-party code, whose reports and samples are not from this run.
bool is_dependency_folder(const fs::path& folder) {
  constexpr std::array<std::string_view, 9> names{
      "vendor", "third_party", "site-packages", "bower_components", ".tox",
      ".nox",   ".gradle",     ".m2",           "__pycache__"};
  const std::string name = folder.filename();
  return is_clutter(name) || is_among(name, names) || is_there(folder / "pyvenv.cfg");
}

bool is_fixture_folder(const std::string& name) {
  constexpr std::array<std::string_view, 7> names{"fixtures",    "__fixtures__", "testdata",
                                                  "test-data",   "test_data",    "resources",
                                                  "test-classes"};
  return is_among(name, names);
}

/// Build output does not count: a module named "examples" writes real reports there.
bool is_committed_example(const std::string& relative) {
  const std::string path = "/" + relative;
  return (contains(path, "/examples/") || contains(path, "/samples/")) &&
         !contains(path, "/target/") && !contains(path, "/build/") &&
         !contains(path, "/testresults/");
}

/// True for an empty or truncated file too, so that the user is warned about it.
bool may_be_report(const fs::path& path) {
  std::string head;
  if (reason_of_failure([&] { SourceFile::from_disk(path, {}).read(kHeadBytes, head); }))
    return true;
  const Sniffed sniffed = sniff_head(head);
  const bool unfinished = trim(head).empty() || sniffed.syntax == Syntax::xml;
  return sniffed.format || (path.extension() == ".xml" && unfinished && !sniffed.foreign_root);
}

void expand_braces(const std::string& pattern, std::vector<std::string>& patterns) {
  constexpr std::size_t kMostPatterns = 1024;
  std::vector<std::string> pending{pattern};
  while (!pending.empty()) {
    const std::string next = std::move(pending.back());
    pending.pop_back();
    const auto close = next.find('}');
    const auto open = close == std::string::npos ? close : next.rfind('{', close);
    if (open == std::string::npos) {
      patterns.push_back(next);
    } else {
      for (const auto choice :
           split(std::string_view{next}.substr(open + 1, close - open - 1), ',')) {
        pending.push_back(next.substr(0, open).append(choice).append(next.substr(close + 1)));
      }
    }
    if (patterns.size() > kMostPatterns) {
      throw UsageError{"The pattern has more than 1,024 alternatives: " + pattern};
    }
  }
}

/// A glob, relative to the workspace, for what `pattern` matches and everything below that.
PathGlob glob_in_workspace(const std::string& pattern, const fs::path& workspace) {
  fs::path path = fs::path{pattern}.lexically_normal();
  if (path.is_absolute()) path = path.lexically_relative(fs::absolute(workspace));
  std::vector<std::string> segments;
  for (const auto& part : path) {
    if (!part.empty() && part != ".") segments.push_back(part.string());
  }
  segments.emplace_back("**");
  return PathGlob{std::move(segments)};
}

constexpr std::string_view kBazelLogs = "bazel-testlogs";

/// The real path of Bazel's reports, which are linked from outside the workspace. Empty if absent.
std::string bazel_logs(const fs::path& workspace) {
  std::error_code absent;
  const auto real = fs::canonical(workspace / kBazelLogs, absent);
  return real.filename() == "testlogs" ? real / "" : "";
}

/// The files below the workspace that `wanted` accepts, in folders that `enter` accepts. Links are
/// followed only into the workspace or `also_inside`, and no file is returned twice.
template <class Enter, class Wanted>
std::vector<fs::path> search_workspace(const fs::path& workspace, Enter enter, Wanted wanted,
                                       const std::string& also_inside = "") {
  std::error_code ignored;
  const std::string inside = fs::canonical(workspace, ignored) / "";
  std::set<fs::path> seen{fs::path{inside}.parent_path()};
  std::vector<fs::path> found;
  // The flag means "reached through a link". Real paths sort first, so they are the ones returned.
  std::set<std::pair<bool, fs::path>> pending{{false, ""}};
  while (!pending.empty()) {
    const auto [linked, relative] = pending.extract(pending.begin()).value();
    const fs::path path = relative.empty() ? workspace : workspace / relative;
    const auto real = fs::canonical(path, ignored);
    const bool allowed = real.native().starts_with(inside) ||
                         (!also_inside.empty() && (real / "").native().starts_with(also_inside));
    if (!relative.empty() && (!allowed || !seen.insert(real).second)) continue;
    if (is_file(real)) found.push_back(path);
    std::error_code error;
    for (fs::directory_iterator next{path, error}, end; !error && next != end;
         next.increment(error)) {
      const fs::path child = relative / next->path().filename();
      if (next->is_directory(ignored) ? enter(child) : wanted(child)) {
        pending.emplace(linked || next->is_symlink(ignored), child);
      }
    }
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace

bool has_usual_name(const fs::path& relative) {
  const std::string path = lowercase(relative.native());
  if (is_committed_example(path)) return false;
  if (path.ends_with(".trx")) return true;
  if (!path.ends_with(".xml") && !path.ends_with(".json") && !path.ends_with(".jsonl"))
    return false;
  const std::string name = lowercase(relative.filename().native());
  constexpr std::array words{"unit", "report", "result", "ctrf", "rspec", "testlogs", ".vitest/"};
  return contains(name, "test") ||
         std::ranges::any_of(words, [&](const char* word) { return contains(path, word); });
}

std::vector<fs::path> find_usual_reports(const fs::path& workspace) {
  const auto enter = [&](const fs::path& folder) {
    return !is_dependency_folder(workspace / folder) && !is_fixture_folder(folder.filename());
  };
  auto found = search_workspace(workspace, enter, has_usual_name);
  std::erase_if(found, [](const fs::path& path) { return !may_be_report(path); });
  return found;
}

std::vector<fs::path> expand_globs(const fs::path& workspace,
                                   const std::vector<std::string>& patterns) {
  std::vector<PathGlob> included;
  std::vector<PathGlob> excluded;
  for (const std::string& line : patterns) {
    const std::string_view pattern = trim(line);
    const bool excludes = pattern.starts_with('!');
    std::vector<std::string> plain;
    if (!pattern.empty()) expand_braces(std::string{pattern.substr(excludes ? 1 : 0)}, plain);
    for (const std::string& one : plain)
      (excludes ? excluded : included).push_back(glob_in_workspace(one, workspace));
  }
  const auto enter = [&](const fs::path& folder) {
    return std::ranges::any_of(included, [&](const PathGlob& glob) {
      return glob.may_match_within(folder.generic_string()) &&
             (glob.has_segment(folder.filename().string()) ||
              !is_dependency_folder(workspace / folder));
    });
  };
  const auto wanted = [&](const fs::path& file) {
    const auto matches = [&](const PathGlob& glob) { return glob.matches(file.generic_string()); };
    return std::ranges::any_of(included, matches) && std::ranges::none_of(excluded, matches);
  };
  const bool names_bazel = std::ranges::any_of(
      included, [](const PathGlob& glob) { return glob.has_segment(kBazelLogs); });
  return search_workspace(workspace, enter, wanted, names_bazel ? bazel_logs(workspace) : "");
}

}  // namespace flaky::reports
