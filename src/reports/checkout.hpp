#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "reports/report.hpp"
#include "support/filesystem.hpp"

namespace flaky::reports {

/// Finds the packages of a checkout that a reported test may belong to. It is called for every
/// test, so it matches paths and words instead of parsing. Thread-safe.
class Checkout {
 public:
  /// `list` returns the files below `root`. It is called when they are first needed.
  Checkout(const fs::path& root, std::function<std::vector<std::string>()> list);

  struct Holders {
    /// Sorted. The root package is the empty string.
    std::vector<std::string_view> packages;
    /// The packages whose source contains the test's name literally. The others may inherit the
    /// test, compute its name, or only have a similar file.
    std::vector<std::string_view> naming;
    /// The result is the same for every test with this class and file.
    bool same_for_class = false;
  };

  /// The packages that have a file that may hold the test. Valid as long as this object.
  [[nodiscard]] Holders holders_of(const Case& test, Runner runner) const;

  [[nodiscard]] bool has_sources() const;
  /// The folders that have a manifest, except the root.
  [[nodiscard]] const std::set<std::string, std::less<>>& packages() const;
  /// `path` relative to the root, or nullopt if it is outside.
  [[nodiscard]] std::optional<std::string> relative(const fs::path& path) const;

 private:
  struct File {
    std::string_view path;
    std::string_view package;
  };
  using Words = std::unordered_set<std::string>;

  struct Index {
    std::vector<std::string> paths;
    std::set<std::string, std::less<>> packages;
    std::unordered_multimap<std::string_view, std::string_view> sources_by_name;
  };
  struct Cache {
    std::map<std::pair<std::string, std::string>, std::vector<File>> files_by_claim;
    std::unordered_map<std::string_view, Words> words_by_path;
    /// For reports that name no file. Empty if only one package has JavaScript tests.
    std::optional<std::unordered_multimap<std::string_view, File>> scripts_by_title;
  };

  [[nodiscard]] const Index& index() const;
  [[nodiscard]] std::string_view package_above(std::string_view path) const;
  [[nodiscard]] std::vector<File> files_ending_in(std::string_view claimed) const;
  [[nodiscard]] std::vector<File> files_of_class(std::string_view classname) const;
  [[nodiscard]] std::vector<File> scripts_with_title_of(std::string_view name) const;
  [[nodiscard]] const Words& words_in(std::string_view path) const;
  enum class Naming : std::uint8_t { none, possible, literal };
  [[nodiscard]] Naming naming_in(std::string_view path, const Case& test) const;

  fs::path root_;
  std::function<std::vector<std::string>()> list_;
  mutable std::once_flag listed_;
  mutable Index index_;
  mutable std::mutex cache_mutex_;
  mutable Cache cache_;
};

/// Evidence of which package in a repository a report came from.
struct PackageClues {
  /// May be null.
  const Checkout* checkout = nullptr;
  /// Where the tests were started; may be empty.
  fs::path folder;
  /// Texts that may name the package, such as the job's name or its command.
  std::vector<std::string> labels;
};

/// Sets each case's `package`. `path` is the report's path, and `run_path` is the folder or zip
/// that holds its run.
void find_packages(Report& report, const std::string& path, const std::string& run_path,
                   const PackageClues& clues);

}  // namespace flaky::reports
