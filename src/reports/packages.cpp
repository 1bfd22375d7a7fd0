#include "reports/checkout.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <iterator>
#include <map>
#include <optional>

#include "model/test.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

using Folders = std::vector<std::string_view>;

/// Go's and Rust's ids hold their package already.
bool names_its_package(Runner runner) { return runner == Runner::go || runner == Runner::nextest; }

/// Lower case, with one space around each word.
std::string as_words(std::string_view text) {
  std::string words = " ";
  for (const char letter : lowercase(text) + " ") {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isalnum(byte) != 0 || byte >= 0x80) {
      words += letter;
    } else if (words.back() != ' ') {
      words += ' ';
    }
  }
  return words;
}

/// The folder with the highest score above 0, or nullopt on a tie.
template <class Range, class Score>
std::optional<std::string_view> best_folder(const Range& folders, const Score& score_of) {
  std::optional<std::string_view> best;
  std::size_t highest = 0;
  for (const std::string_view folder : folders) {
    const std::size_t score = score_of(folder);
    if (score >= highest) best = score > highest ? std::optional{folder} : std::nullopt;
    highest = std::max(highest, score);
  }
  return best;
}

/// The length of the longest suffix of `folder`, in whole components, for which `passes` is true.
template <class Passes>
std::size_t longest_tail(std::string_view folder, const Passes& passes) {
  while (!folder.empty() && !passes(folder))
    folder.remove_prefix(std::min(folder.find('/'), folder.size() - 1) + 1);
  return folder.size();
}

/// Guesses the package without a checkout, from the usual layouts of Maven, Gradle and workspaces.
std::string package_by_layout(std::string_view path) {
  static const RE2 layout{
      R"((?:^|/)(?:packages|apps|services|libs|modules)/([^/]+)/)"
      R"(|([^/]+)/(?:target/(?:surefire|failsafe)-reports|build/test-results)/)"};
  // Ignore the folders of downloaded artifacts, which are named after systems and shards.
  static const RE2 artifact{R"((?i)\d|\.zip|junit|test|result|report|linux|ubuntu|windows|mac)"};
  std::string in_workspace;
  std::string module;
  if (!RE2::PartialMatch(path, layout, &in_workspace, &module) ||
      RE2::PartialMatch(module, artifact))
    return {};
  return std::string{kSomeFolder} + clean_line(in_workspace + module);
}

/// Chooses among the packages that have a test, from what is known about its report.
class Origin {
 public:
  Origin(const std::string& path, std::string_view in_run, const PackageClues& clues)
      : checkout_{*clues.checkout},
        report_{checkout_.relative(path).value_or("")},
        started_in_{clues.folder.empty() ? "" : checkout_.relative(clues.folder).value_or("")},
        folders_{"/" + std::string{in_run.substr(0, in_run.rfind('/') + 1)}},
        labels_{as_words(in_run)} {
    for (const std::string& label : clues.labels) labels_ += "|" + as_words(label);
  }

  /// Narrows the candidates to the packages that have every test seen so far.
  void narrow_to(const Folders& holders) {
    if (holders.empty()) return;
    Folders both;
    std::ranges::set_intersection(with_all_tests_.value_or(holders), holders,
                                  std::back_inserter(both));
    with_all_tests_ = std::move(both);
  }

  /// The package for a test that is in no known file.
  std::string_view package() {
    if (!package_) package_ = by_place(checkout_.packages()).value_or("");
    return *package_;
  }

  std::optional<std::string_view> choose(const Folders& holders) {
    const auto [known, added] = chosen_.try_emplace(holders);
    if (added) known->second = by_place(holders);
    if (added && !known->second) known->second = by_tests_or_name(holders);
    return known->second;
  }

 private:
  template <class Range>
  [[nodiscard]] std::optional<std::string_view> by_place(const Range& packages) const {
    for (const std::string& place : {report_, started_in_}) {
      const auto depth = [&](std::string_view one) {
        return is_within(place, one) ? one.size() : 0;
      };
      if (const auto found = best_folder(packages, depth)) return found;
    }
    // An artifact drops its files' common leading folders, so match the end of the package's path.
    return best_folder(packages, [&](std::string_view package) {
      return longest_tail(package, [&](std::string_view tail) {
        return contains(folders_, "/" + std::string{tail} + "/");
      });
    });
  }

  [[nodiscard]] std::optional<std::string_view> by_tests_or_name(Folders holders) const {
    if (with_all_tests_ && !with_all_tests_->empty()) holders = *with_all_tests_;
    if (holders.size() == 1) return holders.front();
    const auto named = best_folder(holders, [&](std::string_view package) {
      return longest_tail(package,
                          [&](std::string_view tail) { return contains(labels_, as_words(tail)); });
    });
    // If nothing names a package, prefer the root package.
    return !named && holders.front().empty() ? holders.front() : named;
  }

  const Checkout& checkout_;
  std::string report_;
  std::string started_in_;
  std::string folders_;
  std::string labels_;
  std::optional<Folders> with_all_tests_;
  std::optional<std::string_view> package_;
  std::map<Folders, std::optional<std::string_view>> chosen_;
};

void place_in_checkout(Report& report, Origin origin, const Checkout& checkout) {
  std::vector<std::pair<Case*, Checkout::Holders>> undecided;
  const Case* previous = nullptr;
  Checkout::Holders holders;
  for (Case& test : report.cases) {
    const Runner runner = report.suites[test.suite].runner;
    if (!test.package.empty() || names_its_package(runner)) continue;
    if (!holders.same_for_class || test.classname != previous->classname ||
        test.file != previous->file) {
      holders = checkout.holders_of(test, runner);
      origin.narrow_to(holders.packages);
    }
    previous = &test;
    if (holders.packages.size() < 2) {
      test.package = holders.packages.empty() ? origin.package() : holders.packages.front();
    } else {
      test.has_namesake = holders.naming.size() > 1;
      undecided.emplace_back(&test, holders);
    }
  }
  for (const auto& [test, among] : undecided) {
    auto chosen = origin.choose(among.packages);
    if (!chosen && among.naming.size() == 1) chosen = among.naming.front();
    test->package = chosen.value_or(test->has_namesake ? kUnclearPackage : "");
    if (!chosen || !chosen->empty()) continue;
    // A copy among a project's examples must not change the ids of its own tests.
    test->package = kRootPackage;
    test->has_namesake = false;
  }
}

}  // namespace

void find_packages(Report& report, const std::string& path, const std::string& run_path,
                   const PackageClues& clues) {
  const bool is_below_run = path.size() > run_path.size() && is_within(path, run_path);
  const Checkout* checkout = clues.checkout;
  if (checkout != nullptr && checkout->has_sources()) {
    const std::string place =
        is_below_run ? path.substr(run_path.size())
                     : checkout->relative(path).value_or(std::string{file_name_of(path)});
    return place_in_checkout(report, {path, place, clues}, *checkout);
  }
  const std::string package = is_below_run ? package_by_layout(path.substr(run_path.size())) : "";
  if (package.empty()) return;
  const std::string_view kept = report.keep(package);
  for (Case& test : report.cases) {
    if (test.package.empty() && !names_its_package(report.suites[test.suite].runner))
      test.package = kept;
  }
}

}  // namespace flaky::reports
