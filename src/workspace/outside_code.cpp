#include "workspace/outside_code.hpp"

#include <re2/re2.h>

#include "model/test.hpp"
#include "support/text.hpp"

namespace flaky::workspace {
namespace {
namespace outside {

/// The limit for each place searched, since a variable may name a folder of any size.
constexpr int kMostFilesSeen = 20'000;

/// Whether the variable names a folder of the system or a toolchain, not of the project.
bool is_general_variable(const std::string& name) {
  static const RE2 general{
      R"(_|HOME|TMPDIR|(OLD)?PWD|SHELL|(MAN|INFO|GO)?PATH|VIRTUAL_ENV|GOROOT|pythonLocation|(?i:.*cache.*)|)"
      R"((XDG|GITHUB|RUNNER|AGENT|CONDA|PYENV|NVM|JAVA|GRADLE|M2|CARGO|RUSTUP|GEM|PNPM|ANDROID|DOTNET|Python\d?)_.*)"};
  return RE2::FullMatch(name, general);
}

/// A job installs these tools after its checkout, so they look as new as the files that it builds.
bool is_usual_tool(std::string_view name) {
  static const RE2 tool{
      R"((lib)?python.*|pypy.*|pip[\d.]*|py\.?test|uvx?|poetry|pdm|hatch|tox|nox|coverage|node|np[mx]|pnpm|yarn|)"
      R"(corepack|bun|go|gotestsum|cargo.*|rust.*|javac?|mvn|gradle|ruby|bundle|rake|c?make|ctest|ninja|just|task|s?ccache|git)"};
  return RE2::FullMatch(name, tool);
}

bool is_built(std::string_view name, const FileState& state) {
  static const RE2 built{R"(\.(so[\d.]*|a|jar|class|whl|wasm|node|pth|db|sqlite3?)$)"};
  return (state.mode & 0111U) != 0 || RE2::PartialMatch(name, built);
}

}  // namespace outside
}  // namespace

OutsideCode::OutsideCode(const Settings& settings)
    : runner_{settings.commands.substr(0, settings.commands.find(' '))} {
  const auto add = [&](std::string_view word, std::set<fs::path>& places) {
    std::error_code unreadable;
    const std::string place = weakly_canonical(settings.folder / word, unreadable).string();
    const auto overlaps = [&](const std::string& folder) {
      return place == "/" || is_within(place, folder) || is_within(folder, place);
    };
    if (!overlaps(settings.root) && !overlaps(settings.scratch)) places.insert(place);
  };
  const std::string path = settings.environment.get("PATH");
  for (const std::string_view folder : split(path, kSystem.list_separator))
    add(folder, program_folders_);

  std::string text = settings.commands;
  for (const auto& [name, value] : settings.environment.variables) {
    if (!outside::is_general_variable(name)) text += " " + value;
  }
  for (const char* home : {"~/", "$HOME/", "${HOME}/"})
    text = replace_all(text, home, settings.environment.home() + "/");
  static const RE2 named{R"re((?:^|[\s:=,;'">])((?:/|\.\./)[^\s:=,;'"]+))re"};
  re2::StringPiece rest{text};
  for (std::string word; RE2::FindAndConsume(&rest, named, &word);) add(word, places_);
}

OutsideCode::Files OutsideCode::find(const std::set<std::string, std::less<>>& names) const {
  Files found;
  const auto consider = [&](fs::path file) {
    const std::string name = file.filename().string();
    std::error_code dangling;
    if (is_symlink(file, dangling)) file = canonical(file, dangling);
    const auto state = state_of(file);
    if (state && state->kind == FileState::Kind::file && name != runner_ &&
        (names.contains(name) ||
         (outside::is_built(name, *state) && !outside::is_usual_tool(name))))
      found.emplace(file.string(), *state);
  };
  const auto search = [&](const fs::path& place, bool deep) {
    int seen = 0;
    consider(place);
    walk_tree(place, [&](const std::string& path, const FileState&) {
      if (++seen > outside::kMostFilesSeen) return false;
      consider(place / path);
      return deep;
    });
  };
  for (const fs::path& folder : program_folders_) search(folder, false);
  for (const fs::path& place : places_) search(place, true);
  return found;
}

}  // namespace flaky::workspace
