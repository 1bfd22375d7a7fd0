#include <algorithm>
#include <map>
#include <string>

#include "reports/failure.hpp"
#include "reports/formats/formats.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

/// Keeps the start and the end of what a test prints.
void append_output(std::string& output, std::string_view more) {
  constexpr std::size_t kHalf = 16384;
  output += more;
  if (output.size() > 4 * kHalf) output.erase(kHalf, output.size() - 2 * kHalf);
}

class GoEventReader {
 public:
  explicit GoEventReader(Report& report) : report_{report} {}

  void read(const json::value& event) {
    const std::string_view action = json_view(event, "Action");
    if (action == "build-output") {
      append_output(builds_[json_text(event, "ImportPath")], json_view(event, "Output"));
    }
    if (action.empty() || action.starts_with("build-")) return;
    report_.offer_time(json_view(event, "Time"));
    Package& package = package_named(json_view(event, "Package"));
    const std::string test = json_text(event, "Test");
    const bool ends = action == "pass" || action == "fail" || action == "skip";
    if (test.empty() && ends) {
      finish_package(package, action == "fail", json_text(event, "FailedBuild"));
      return;
    }
    package.open = true;
    if (action == "run") package.running[test].clear();
    if (action == "output") {
      const auto running = package.running.find(test);
      append_output(running != package.running.end() ? running->second : package.output,
                    json_view(event, "Output"));
    }
    if (!ends) return;
    const Outcome outcome = action == "pass"   ? Outcome::passed
                            : action == "fail" ? Outcome::failed
                                               : Outcome::skipped;
    add(package, test, outcome, package.running[test]).seconds =
        duration(json_number(event, "Elapsed").value_or(0));
    package.running.erase(test);
  }

  void finish() const {
    if (std::ranges::any_of(packages_, [](const auto& entry) { return entry.second.open; })) {
      throw Error{"It is cut off: a package's tests start and never end."};
    }
  }

 private:
  struct Package {
    std::uint32_t suite = 0;
    /// These describe the current execution: `gotestsum --rerun-fails` runs a package repeatedly.
    bool open = false;
    bool has_failure = false;
    std::string output;
    std::map<std::string, std::string> running;
  };

  Package& package_named(std::string_view name) {
    const auto [entry, added] = packages_.try_emplace(std::string{name});
    if (added) {
      entry->second.suite =
          report_.add_suite({report_.keep(entry->first), Runner::go, Repeats::executions});
    }
    return entry->second;
  }

  Case& add(Package& package, const std::string& name, Outcome outcome, const std::string& output) {
    Case test{.classname = report_.suites[package.suite].name,
              .name = report_.keep(name),
              .suite = package.suite,
              .outcome = outcome};
    if (outcome == Outcome::failed) {
      package.has_failure = true;
      test.failure = report_.add_failure({.trace = report_.keep(output), .trace_is_log = true});
    }
    return report_.cases.emplace_back(test);
  }

  /// A panic or timeout ends a package with no result for its running tests, so they are failed
  /// here. A package that fails with no failed test is reported as `TestMain`, as gotestsum does.
  void finish_package(Package& package, bool failed, const std::string& failed_build) {
    const std::string_view package_name = report_.suites[package.suite].name;
    if (contains(package.output, "\t(cached)")) report_.replayed.push_back(package_name);
    if (failed) {
      look_for_crash(package.output, package_name, report_);
      for (const auto& [name, output] : package.running)
        add(package, name, Outcome::failed, output);
      if (!package.has_failure)
        add(package, "TestMain", Outcome::failed, builds_[failed_build] + package.output);
    }
    package = {.suite = package.suite};
  }

  Report& report_;
  std::map<std::string, Package> packages_;
  std::map<std::string, std::string> builds_;
};

}  // namespace

void read_go_events(std::string_view text, const Limits& limits, Report& report) {
  text = without_bom(text);
  GoEventReader reader{report};
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.starts_with('{')) {
      reader.read(parse_report_json(line, limits, number));
    } else if (line.starts_with("FAIL\t")) {
      report.fail_outside_tests(line);  // Before Go 1.24, a failed build is not JSON.
    }
  }
  reader.finish();
}

}  // namespace flaky::reports
