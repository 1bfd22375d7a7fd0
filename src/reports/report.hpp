#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/test.hpp"
#include "support/limits.hpp"

/// One result file, in the same shape for every format. Its text is raw, and points into the
/// file's bytes, so that a passing test costs no allocation.
namespace flaky::reports {

enum class Format : std::uint8_t { junit, trx, nunit, xunit, testng, ctrf, go, jest, playwright };

/// What it means when a runner lists one name several times.
enum class Repeats : std::uint8_t {
  /// Different tests, in no dependable order.
  different_tests,
  /// Different tests, in the order of their source.
  different_tests_in_order,
  /// Attempts of one test if all but the last failed; otherwise different tests.
  retries_after_failures,
  /// As above, but the attempts must be adjacent, since the runner retries at once.
  immediate_retries,
  /// Attempts of one test. All but the last failed, even those that look like passes.
  pytest_attempts,
  /// Executions of one test, within one suite.
  executions,
  /// Executions of one test, in suites of one name.
  repeated_suites,
  /// One error, written several times.
  one_error,
};

struct Suite {
  std::string_view name;
  Runner runner = Runner::unknown;
  Repeats repeats = Repeats::different_tests;
};

inline constexpr std::uint32_t kNoFailure = std::numeric_limits<std::uint32_t>::max();

struct Failure {
  std::string_view type;
  std::string_view message;
  std::string_view trace;
  /// The trace is all that the test printed, so the error may be anywhere in it.
  bool trace_is_log = false;
  /// The message of a further error after the failure, as in its teardown.
  std::string_view secondary_message;
  /// Set only by our own reports, which store the signature.
  std::optional<std::string_view> signature;
  /// Only in our own reports: what re-running the test showed.
  std::string_view proof;
  /// Only in our own reports: an `ErrorDetail`, as the key and value of its cell.
  std::optional<std::pair<std::string_view, std::string_view>> detail;
  /// The test's output, if the failure itself has no useful text.
  std::string_view log;
  /// The case's next error, from any assertion, hook or attempt. The first gives the signature.
  std::uint32_t next = kNoFailure;
};

struct Case {
  std::string_view classname;
  std::string_view name;
  std::string_view file;
  /// Tells apart the data rows of a test, where they share its name.
  std::string_view row;
  /// As `Test::package`. Set by `find_packages`.
  std::string_view package;
  std::uint32_t line = 0;
  float seconds = 0;
  /// Positions in `Report::suites` and `Report::failures`.
  std::uint32_t suite = 0;
  std::uint32_t failure = kNoFailure;
  /// The case's number in `TestIds`. Set by `identify`.
  std::uint32_t id = 0;
  std::uint16_t retries = 0;
  Outcome outcome = Outcome::passed;
  /// The case is a skip that stands for a failed attempt.
  bool will_be_retried = false;
  /// The checkout has a test of this name in another package too.
  bool has_namesake = false;
};

struct Report {
  Format format = Format::junit;
  std::vector<Suite> suites;
  std::vector<Case> cases;
  std::vector<Failure> failures;
  /// Test cases in the file, before repeats are joined.
  std::size_t elements = 0;
  std::optional<Timestamp> started_at;
  std::string_view run_id;
  /// A sentence about the first failure outside any test, or empty.
  std::string outside_failure;
  /// A sentence about the first crash, data race or failed build, or empty.
  std::string crash;
  /// The classes whose passes came from a cache.
  std::vector<std::string_view> replayed;
  /// Set by `identify` where a name is not in the file's encoding.
  bool garbled_names = false;

  /// Owners of the text that is not in the file's bytes.
  std::shared_ptr<void> document;
  std::deque<std::string> texts;

  /// Empties the report, but keeps its allocations.
  void reset(Format next);
  std::string_view keep(std::string text) { return texts.emplace_back(std::move(text)); }
  std::uint32_t add_suite(const Suite& suite);
  std::uint32_t add_failure(const Failure& failure);
  /// Adds this failure, and the chain that follows it, to the case's failures.
  void attach(Case& test, std::uint32_t failure);
  void attach(Case& test, const Failure& failure) { attach(test, add_failure(failure)); }
  [[nodiscard]] bool has_failed_case() const;
  /// What the user should know of a report that was read.
  [[nodiscard]] std::vector<std::string> warnings() const;

  /// Keeps the first plausible time. Runners write 1970 when they have none.
  void offer_time(std::optional<Timestamp> time);
  void offer_time(std::string_view text);
  void fail_outside_tests(std::string_view detail);
};

std::string_view name_of(Format format);

/// These sanitise numbers from a report.
std::uint16_t retry_count(std::int64_t count);
std::uint32_t line_number(std::optional<std::int64_t> line);
float duration(double seconds);

/// "name [qualifier]", which keeps apart tests that share a name.
std::string qualified(std::string_view name, std::string_view qualifier);

// Detecting a file's type from its first bytes.

inline constexpr std::size_t kHeadBytes = 16384;

enum class Syntax : std::uint8_t { other, xml, json, go_events };

struct Sniffed {
  Syntax syntax = Syntax::other;
  std::optional<Format> format;
  /// XML whose root element is known, and is not a report's.
  bool foreign_root = false;
};

/// `text` must have been through `decode_text`.
Sniffed sniff(std::string_view text);
/// As `sniff`, for the undecoded start of a file.
Sniffed sniff_head(std::string_view head);

/// Turns UTF-16 into UTF-8, and returns whether it did. Throws an `Error` if it is not valid.
bool decode_text(std::string& bytes);

bool is_zip(std::string_view head);

inline constexpr std::string_view kNotAReport =
    "It is not a test report in a known format: JUnit XML, TRX, NUnit 3, xUnit.net, TestNG, CTRF, "
    "or the JSON of go test, Jest, Vitest or Playwright.";

/// Fills `report`, which then points into `bytes` (modified in place). Returns false for a valid
/// file that is not a report. Throws an `Error` with the reason but not the file's name.
bool parse_report(std::string& bytes, const Limits& limits, Report& report);

}  // namespace flaky::reports
