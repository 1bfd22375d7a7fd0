#include "execute/drivers/nextest_config.hpp"

#include <set>

#include "source/toml.hpp"
#include "support/files.hpp"

namespace flaky::execute {
namespace {

std::vector<Path> possible_workspaces(const DriverSetting& setting, const Words& arguments) {
  Path start = setting.folder;
  if (const auto manifest = flag_value(arguments, {"--manifest-path"}))
    start = (start / *manifest).parent_path();
  start = (start / flag_value(arguments, {"--workspace-remap"}).value_or("")).lexically_normal();
  std::vector<Path> folders{start};
  while (folders.back().has_relative_path()) folders.push_back(folders.back().parent_path());
  std::error_code error;
  if (setting.command.prefix != setting.command.launcher) {  // A script may change folder.
    for (const auto& entry : std::filesystem::directory_iterator{start, error})
      folders.push_back(entry.path());
  }
  std::erase_if(folders, [&](const Path& folder) { return !exists(folder / "Cargo.toml", error); });
  return folders;
}

std::string chosen_nextest_profile(const DriverSetting& setting, const Words& arguments) {
  std::string profile = setting.environment.get("NEXTEST_PROFILE");
  for (const std::string& word : setting.command.launcher) {
    if (word.starts_with("NEXTEST_PROFILE=")) profile = word.substr(word.find('=') + 1);
  }
  for (const std::string& word : arguments) {
    if (word.starts_with("-P")) profile = word.substr(2);
  }
  profile = flag_value(arguments, {"-P", "--profile"}).value_or(profile);
  return profile.empty() ? "default" : profile;
}

}  // namespace

NextestConfig::NextestConfig(const DriverSetting& setting) {
  const Words arguments = setting.command.all_arguments();
  roots_ = possible_workspaces(setting, arguments);
  profile_ = chosen_nextest_profile(setting, arguments);
  target_folder_ =
      setting.folder /
      flag_value(arguments, {"--target-dir"}).value_or(setting.environment.get("CARGO_TARGET_DIR"));
  std::vector<Path> paths;
  if (const auto own = flag_value(arguments, {"--config-file"})) {
    paths.push_back(setting.folder / *own);
  } else {
    for (const Path& root : roots_) paths.push_back(root / ".config/nextest.toml");
  }
  if (const auto tools = flag_value(arguments, {"--tool-config-file"}))
    paths.emplace_back(tools->substr(tools->find(':') + 1));
  for (const Path& path : paths) {
    if (std::error_code error; is_regular_file(path, error))
      files_.push_back(source::parse_toml(read_file(path)));
  }
}

std::vector<Path> NextestConfig::report_paths() const {
  std::set<Path> stores{target_folder_ / "nextest"};
  for (const Path& root : roots_) stores.insert(root / "target/nextest");
  std::set<std::string> profiles{"default"};
  std::set<std::string> names;
  for (const json::value& file : files_) {
    if (const std::string store = json_text(file, "store/dir"); !store.empty()) {
      for (const Path& root : roots_) stores.insert(root / store);
    }
    const json::object* tables = json_at(file, "profile").if_object();
    if (tables == nullptr) continue;
    for (const auto& table : *tables) {
      profiles.emplace(table.key());
      names.insert(json_text(table.value(), "junit/path"));
    }
  }
  names.erase("");
  std::set<Path> paths;
  for (const Path& store : stores) {
    for (const std::string& profile : profiles) {
      for (const std::string& name : names)
        paths.insert((store / profile / name).lexically_normal());
    }
  }
  return {paths.begin(), paths.end()};
}

json::value NextestConfig::fail_fast() const {
  if (files_.size() != 1) return {};
  std::set<std::string> seen;
  for (std::string name = profile_; seen.insert(name).second;) {
    const json::value& profile = json_at(files_.front(), "profile/" + name);
    if (profile.is_null() && name != "default") break;
    if (const json::value& value = json_at(profile, "fail-fast"); !value.is_null()) return value;
    name = json_text(profile, "inherits");
    if (name.empty()) name = "default";
  }
  return {};
}

}  // namespace flaky::execute
