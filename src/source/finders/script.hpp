#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "source/project.hpp"

// JavaScript and TypeScript.
namespace flaky::source::script {

/// Jest leaves a group of this name out of its reports.
inline constexpr std::string_view kUnreportedGroup = "ROOT_DESCRIBE_BLOCK";

/// What a call calls: `test.concurrent.each(table)(…)` has the base "test" and two modifiers.
struct Callee {
  std::string_view base;
  std::vector<std::string_view> modifiers;

  [[nodiscard]] bool has(std::string_view modifier) const;
};

Callee callee_of(Node call);
std::vector<Node> arguments_of(Node call);
bool is_function(Node node);
/// The property `key` of an object literal.
Node property_of(Node object, std::string_view key);

/// A name that a file declares at its top level.
struct Binding {
  /// The module that the name is imported or required from. Empty if it is defined here.
  std::string module;
  /// Its name in that module.
  std::string original;
  /// The name is defined as `something.extend(…)`, which gives a test function with fixtures.
  bool extends = false;
};
using Bindings = std::map<std::string, Binding, std::less<>>;

const Bindings& bindings_of(const SourceFile& file);

void list_tests(Project& project, SourceFile& file);

bool runs_scripts(Runner runner);
/// The file's runner, judged by its imports, then the report's hint, then the project's
/// dependencies.
Runner runner_of(Project& project, const SourceFile& file, Runner hint);
/// The version range of `package` in the nearest package.json above `path` that names it.
std::optional<std::string> declared_range(Project& project, std::string_view path,
                                          std::string_view package);
/// The lowest major and minor version that the project allows, or nullopt if unspecified.
std::optional<std::pair<int, int>> lowest_version(Project& project, std::string_view path,
                                                  std::string_view package);
/// The file that a relative import in `path` names; empty if there is none.
std::string resolve_import(Project& project, std::string_view path, std::string_view module);

}  // namespace flaky::source::script
