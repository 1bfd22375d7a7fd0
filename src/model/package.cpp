#include "model/package.hpp"

#include <algorithm>
#include <array>

namespace flaky {

bool is_manifest(std::string_view file_name) {
  constexpr std::array<std::string_view, 15> kManifests{
      "package.json", "project.json", "pyproject.toml", "setup.py",      "setup.cfg",
      "pytest.ini",   "tox.ini",      "pom.xml",        "build.gradle",  "build.gradle.kts",
      "Cargo.toml",   "go.mod",       "Gemfile",        "composer.json", "pubspec.yaml"};
  return std::ranges::find(kManifests, file_name) != kManifests.end() ||
         file_name.ends_with(".csproj") || file_name.ends_with(".gemspec");
}

bool is_within(std::string_view path, std::string_view folder) {
  return folder.empty() ||
         (path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/'));
}

std::string_view nearest_folder(std::string_view path,
                                const std::function<bool(std::string_view)>& passes) {
  for (auto slash = path.rfind('/'); slash != std::string_view::npos; slash = path.rfind('/')) {
    path = path.substr(0, slash);
    if (passes(path)) return path;
  }
  return {};
}

std::string id_in_package(std::string_view id, std::string_view package) {
  return std::string{id}.append(" [").append(package).append("]");
}

}  // namespace flaky
