#include "execute/drivers/go_test_main.hpp"

#include <re2/re2.h>

#include <optional>

#include "support/files.hpp"
#include "support/text.hpp"

namespace flaky::execute {
namespace {

std::optional<std::filesystem::path> folder_of_go_package(std::filesystem::path folder,
                                                          const std::string& package) {
  static const RE2 module_line{R"((?m)^\s*module\s+"?([^\s"]+))"};
  std::error_code error;
  while (!std::filesystem::is_regular_file(folder / "go.mod", error)) {
    if (folder == folder.parent_path()) return std::nullopt;
    folder = folder.parent_path();
  }
  std::string name;
  if (!RE2::PartialMatch(read_file(folder / "go.mod"), module_line, &name)) return std::nullopt;
  if (package == name) return folder;
  if (!package.starts_with(name + "/")) return std::nullopt;
  return folder / package.substr(name.size() + 1);
}

}  // namespace

bool may_fail_after_go_tests(const std::filesystem::path& folder, const std::string& package,
                             const std::string& top_level_test) {
  static const RE2 test_main{R"((?s)\bfunc\s+TestMain\s*\((.*?\n\}|.*))"};
  static const RE2 exit_with_tests{R"(\n\tos\.Exit\(\w+\.Run\(\)\)\r?\n\}$)"};
  const auto source = folder_of_go_package(folder, package);
  if (!source) return true;
  bool has_test = false;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator{*source, error}) {
    if (!entry.path().string().ends_with("_test.go") || !entry.is_regular_file(error)) continue;
    const std::string text = read_file(entry.path());
    has_test = has_test || contains(text, "func " + top_level_test + "(");
    std::string body;
    if (!RE2::PartialMatch(text, test_main, &body)) continue;
    const bool runs_tests_once = body.find("Run(") == body.rfind("Run(");
    if (!runs_tests_once || !RE2::PartialMatch(body, exit_with_tests)) return true;
  }
  return !has_test;
}

}  // namespace flaky::execute
