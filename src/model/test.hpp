#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "model/enum_names.hpp"
#include "model/test_set.hpp"
#include "model/time.hpp"

namespace flaky {

enum class Outcome : std::uint8_t { passed, failed, skipped };
constexpr auto names_of(Outcome) { return std::array{"passed", "failed", "skipped"}; }

/// The runner that wrote a report, if its content shows that. A hint for finding the test's source.
enum class Runner : std::uint8_t {
  unknown,
  pytest,
  vitest,
  jest,
  mocha,
  playwright,
  junit,
  testng,
  rspec,
  nextest,
  go
};
constexpr auto names_of(Runner) {
  return std::array{"unknown", "pytest", "vitest", "jest",    "mocha", "playwright",
                    "junit",   "testng", "rspec",  "nextest", "go"};
}

/// What is known of a test apart from its outcomes.
struct Test {
  /// `classname::name`, or the name alone. Valid UTF-8 with no control characters.
  std::string id;
  /// Where the name starts in `id`; both parts may hold "::" themselves.
  std::uint32_t name_offset = 0;
  Runner runner = Runner::unknown;
  /// `judge::count_executions` found this to be a set-up hook or similar. Not stored.
  bool is_set_up = false;

  /// Together they give the order in which tests were first seen; the lowest pair wins a merge.
  Timestamp first_seen{};
  std::uint32_t first_position = 0;

  /// The time of the newest run with the test. A merge takes `file` and `line` from that run.
  Timestamp last_seen{};
  /// As the report claims it: not checked, and possibly absolute or outside the repository.
  std::string file;
  /// From 1; 0 when unknown.
  std::uint32_t line = 0;

  /// From the newest run that passed the test, for comparison with its failures.
  Timestamp last_passed{};
  float passing_seconds = 0;
  TestIndex passed_after = kNoTest;

  /// The package's folder from the repository's root, or a mark such as `kRootPackage`. Empty at
  /// the root, or if unknown.
  std::string package;

  /// The id without the ` [PACKAGE]` suffix that distinguishes namesakes.
  [[nodiscard]] std::string_view plain_id() const;
  /// A copy with the plain id, which is the id that the runner knows.
  [[nodiscard]] Test with_plain_id() const;

  [[nodiscard]] std::string_view name() const { return std::string_view{id}.substr(name_offset); }
  [[nodiscard]] std::string_view classname() const {
    return std::string_view{id}.substr(0, name_offset < 2 ? 0 : name_offset - 2);
  }
  /// The id without any parameter case, such as `/page` in `TestFetch/page` or `[page]`.
  [[nodiscard]] std::string_view function() const;
  /// Its class or, where a runner makes a class of each test, its file.
  [[nodiscard]] std::string_view group() const;
  /// Only Go reports a function as well as its subtests, and fails it when they fail.
  [[nodiscard]] bool is_subtest_of(const Test& parent) const;
};

std::string_view file_name_of(std::string_view path);
/// Whether the text ends like the name of a JavaScript or TypeScript file.
bool is_script_file(std::string_view path);
/// Whether two reports may mean one file. Absolute paths differ from machine to machine.
bool is_same_file(std::string_view a, std::string_view b);

/// `Runner::unknown` for any other text.
Runner runner_named(std::string_view name);

/// Accepts POSIX and Windows paths, since a report may come from another system.
bool is_absolute(std::string_view path);

// A package is a folder of a repository whose tests are named relative to it, so that another
// package can have tests with the very same names.

/// The repository's root, for a test there that has a namesake in a package.
inline constexpr std::string_view kRootPackage = ".";
/// Several packages have the test, and its report does not tell which of them ran it.
inline constexpr std::string_view kUnclearPackage = "?";
/// The prefix of a package whose path is only partly known, since there was no checkout.
inline constexpr std::string_view kSomeFolder = "*/";

/// Whether a file of this name makes its folder a package.
bool is_manifest(std::string_view file_name);

/// Whether `path` is `folder` or lies below it. Everything lies below the empty folder.
bool is_within(std::string_view path, std::string_view folder);

/// The nearest folder above `path` that `passes` accepts; empty for the root, or if none.
std::string_view nearest_folder(std::string_view path,
                                const std::function<bool(std::string_view)>& passes);

/// `ID [PACKAGE]`.
std::string id_in_package(std::string_view id, std::string_view package);

}  // namespace flaky
