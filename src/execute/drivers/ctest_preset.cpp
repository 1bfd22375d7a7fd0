#include "execute/drivers/ctest_preset.hpp"

#include <set>

#include "support/files.hpp"
#include "support/text.hpp"

namespace flaky::execute {
namespace {

std::map<std::string, json::value> read_test_presets(const Path& folder) {
  std::map<std::string, json::value> presets;
  std::set<Path> seen;
  for (std::vector<Path> left{folder / "CMakePresets.json", folder / "CMakeUserPresets.json"};
       !left.empty();) {
    std::error_code error;
    const Path path = canonical(left.back(), error);
    left.pop_back();
    if (!is_regular_file(path, error) || !seen.insert(path).second) continue;
    boost::system::error_code left_to_ctest;
    const json::value file =
        json::parse(read_file(path), left_to_ctest, {}, {.allow_comments = true});
    for (const json::value& preset : json_array(file, "testPresets"))
      presets.emplace(json_text(preset, "name"), preset);
    for (const json::value& included : json_array(file, "include"))
      left.push_back(path.parent_path() / json_text(included, ""));
  }
  return presets;
}

}  // namespace

CtestPreset::CtestPreset(const DriverSetting& setting) {
  const auto chosen = flag_value(setting.command.all_arguments(), {"--preset"});
  if (!chosen) return;
  auto presets = read_test_presets(setting.folder);
  for (Words left{*chosen}; !left.empty();) {
    auto found = presets.extract(left.back());
    left.pop_back();
    if (found.empty()) continue;
    const json::value& preset = chain_.emplace_back(std::move(found.mapped()));
    left.push_back(json_text(preset, "inherits"));
    const json::array& parents = json_array(preset, "inherits");
    for (auto parent = parents.rbegin(); parent != parents.rend(); ++parent)
      left.push_back(json_text(*parent, ""));
  }
  macros_ = {{"${sourceDir}", setting.folder.string()},
             {"${sourceParentDir}", setting.folder.parent_path().string()},
             {"${sourceDirName}", setting.folder.filename().string()},
             {"${presetName}", *chosen}};
  for (const auto& [name, value] : setting.environment.variables)
    macros_["$env{" + name + "}"] = macros_["$penv{" + name + "}"] = value;
}

json::value CtestPreset::field(std::string_view path) const {
  for (const json::value& preset : chain_) {
    if (const json::value& value = json_at(preset, path); !value.is_null()) return value;
  }
  return {};
}

std::string CtestPreset::file_name(std::string_view path) const {
  std::string name = json_text(field(path), "");
  for (const auto& [macro, value] : macros_) name = replace_all(name, macro, value);
  return contains(name, "$") ? "" : name;
}

}  // namespace flaky::execute
