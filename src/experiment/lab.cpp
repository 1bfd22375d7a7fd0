#include "experiment/lab.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>

#include "history/merge.hpp"
#include "support/error.hpp"
#include "support/secrets.hpp"
#include "support/stress.hpp"
#include "support/text.hpp"

namespace flaky::experiment {
namespace {

bool needs_posix(const Condition& condition) {
  using enum Factor;
  return condition.factor == time_zone || condition.factor == locale || condition.factor == umask ||
         condition.factor == clock;
}

void set_locale(const std::string& locale, bool is_jvm, execute::Request& request) {
  request.variables["LC_ALL"] = locale;
  // Python treats the C locale as UTF-8 unless told not to. Java needs its own options, and knows
  // locales that the system lacks.
  if (locale == "C" && !is_jvm) request.variables["PYTHONUTF8"] = "0";
  if (locale.size() < 5 || !is_jvm) return;
  request.variables["JAVA_TOOL_OPTIONS"] =
      fmt::format("-Duser.language={} -Duser.country={}", locale.substr(0, 2), locale.substr(3, 2));
}

using execute::Request;

/// Shuffles by hash, so two tests keep their order when others are added or removed. Files and
/// classes stay together, as their fixtures expect.
void shuffle_by_name(execute::Selection& tests, std::uint32_t seed) {
  const auto key = [&](const std::string& text) {
    return std::hash<std::string>{}(fmt::format("{} {}", seed, text));
  };
  std::map<const TestResult*, std::tuple<std::size_t, std::size_t, std::size_t>> keys;
  for (const TestResult* test : tests)
    keys[test] = {key(test->name.file), key(test->name.classname), key(test->id)};
  std::ranges::sort(tests, {}, [&](const TestResult* test) { return keys[test]; });
}

bool has_died(const Round& round) {
  using enum objection::RoundFault::Kind;
  return round.fault && (round.fault->kind == crash || round.fault->kind == timeout);
}

/// Adds the variables, or the wrapping command, that a condition's factor needs.
void apply_factor(const Condition& condition, bool is_jvm, execute::Request& request) {
  using namespace std::chrono_literals;
  // Runs that pass without their condition would seem to prove a fix.
  if (!kSystem.is_posix && needs_posix(condition)) {
    throw Error{fmt::format("{} cannot give a test another {}. Try it on Linux or macOS.",
                            kSystem.name, name_of(condition.factor))};
  }
  const std::string& value = condition.value;
  switch (condition.factor) {
    case Factor::none:
    case Factor::random_seed:
    case Factor::runner_seed:
    case Factor::side_by_side:
    case Factor::workers: break;
    case Factor::twice: request.twice = true; break;
    case Factor::late_callbacks: request.delays_callbacks = true; break;
    case Factor::clock:
      request.variables = {{"FAKETIME_DONT_FAKE_MONOTONIC", "1"}, {"NO_FAKE_STAT", "1"}};
      request.wrapper = {"faketime", "-f", "@" + replace_all(value, "T", " ")};
      break;
    case Factor::hash_seed: request.variables["PYTHONHASHSEED"] = value; break;
    case Factor::time_zone: request.variables["TZ"] = value; break;
    case Factor::locale: set_locale(value, is_jvm, request); break;
    case Factor::terminal_width: request.variables["COLUMNS"] = value; break;
    case Factor::umask: request.wrapper = {"sh", "-c", R"(umask "$0"; exec "$@")", value}; break;
    case Factor::short_pauses: request.wrapper = stress::pauses({0ms, 50ms}, {0ms, 90ms}); break;
    case Factor::long_pauses:
      request.wrapper = stress::pauses({100ms, 500ms}, {50ms, 150ms});
      break;
    case Factor::low_priority: request.wrapper = stress::load(); break;
  }
}

}  // namespace

std::vector<Condition> with_other_settings(const Condition& base) {
  using enum Factor;
  // At any hour, one of the first two has another date than UTC.
  std::vector<Condition> all{base.with(time_zone, "Pacific/Kiritimati"),
                             base.with(time_zone, "Pacific/Pago_Pago"),
                             base.with(locale, "de_DE.UTF-8"),
                             base.with(locale, "C"),
                             base.with(time_zone, "America/St_Johns"),
                             base.with(locale, "tr_TR.UTF-8"),
                             base.with(time_zone, "UTC"),
                             base.with(umask, "077"),
                             base.with(terminal_width, "200")};
  if (!kSystem.is_posix) std::erase_if(all, needs_posix);
  return all;
}

std::vector<std::string> untried_on_this_system() {
  if (kSystem.is_posix) return {};
  return {fmt::format("another time zone, locale or umask, which {} cannot give a program",
                      kSystem.name)};
}

std::vector<Condition> with_other_clocks(const Condition& base) {
  const std::chrono::year_month_day today{
      std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now())};
  std::vector<Condition> conditions;
  for (const char* time : {"01-31T12:00:00", "12-31T23:59:00", "03-01T00:00:01", "08-31T23:59:59"})
    conditions.push_back(
        base.with(Factor::clock, fmt::format("{}-{}", static_cast<int>(today.year()), time)));
  return conditions;
}

Lab::Lab(Round first, Harness harness, Seconds budget, std::uint32_t seed)
    : first_{std::move(first)}, harness_{std::move(harness)}, seeds_{seed}, budget_{budget} {
  learn_tests(first_);
  Seconds in_tests{};
  for (const TestResult& test : tests_)
    in_tests += test.is_subtest ? Seconds{} : Seconds{test.seconds};
  start_up_ = std::max(first_.end.took - in_tests, Seconds{0.05});
}

void Lab::learn_tests(const Round& round) {
  for (const auto* results : {&round.results, &round.unreached}) {
    for (const TestResult& result : *results) {
      if (result.outcome == Outcome::skipped || by_name_.contains(result.name)) continue;
      const TestResult& test = tests_.emplace_back(result);
      by_name_.emplace(test.name, &test);
      by_id_.emplace(test.id, &test);
    }
  }
}

SuiteOutline Lab::outline() const {
  return {redact(execute::shell_line(harness_.command)), static_cast<std::uint32_t>(tests_.size())};
}

const TestResult* Lab::find(std::string_view id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

const TestResult* Lab::find(const execute::TestName& name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

Condition Lab::plainest() const {
  return {.company = harness_.can_select ? Company::alone : Company::suite};
}

std::string_view Lab::process_of(const TestResult& test) const {
  return harness_.traits.takes_order ? std::string_view{} : test.process;
}

const TestResult& Lab::function_of(const TestResult& test) const {
  if (!harness_.traits.has_subtests) return test;
  execute::TestName name = test.name;
  name.name = name.name.substr(0, name.name.find('/'));
  const TestResult* function = find(name);
  return function != nullptr ? *function : test;
}

bool Lab::is_company(const TestResult& other, const TestResult* test) const {
  if (&function_of(other) != &other || crashers_.contains(&other)) return false;
  return test == nullptr ||
         (&other != &function_of(*test) && process_of(other) == process_of(*test));
}

Ids Lab::company_of(const TestResult& test) const {
  Ids ids;
  for (const TestResult& other : tests_) {
    if (harness_.can_select && is_company(other, &test)) ids.push_back(other.id);
  }
  return ids;
}

execute::Selection Lab::tests_for(const Condition& condition, const TestResult* test) const {
  execute::Selection tests;
  for (const std::string& id : condition.after) {
    const TestResult* other = find(id);
    if (other != nullptr && is_company(*other, test)) tests.push_back(other);
  }
  if (condition.company == Company::reordered) {
    for (const TestResult& other : tests_) {
      if (&other == test || is_company(other, test)) tests.push_back(&other);
    }
  }
  if (condition.company == Company::reordered && harness_.traits.takes_order) {
    if (condition.order == Condition::kReversed) std::ranges::reverse(tests);
    if (condition.order > Condition::kReversed) shuffle_by_name(tests, condition.order);
    // An odd order stops at the test. An even one moves the test to the end, after all the others.
    if (condition.order % 2 == 1) tests.erase(std::ranges::find(tests, test), tests.end());
  }
  std::erase(tests, test);
  if (test != nullptr) tests.push_back(test);
  return tests;
}

Request Lab::request_for(const Condition& condition, const TestResult* test) const {
  Request request{.kind = Request::Kind::whole, .is_experiment = true};
  apply_factor(condition, harness_.traits.is_jvm, request);
  if (condition.factor == Factor::workers) {
    request.kind = Request::Kind::first;
    request.command = harness_.traits.parallel_command;
  }
  if (condition.company != Company::suite) request.tests = tests_for(condition, test);
  if (condition.factor == Factor::side_by_side) {
    const execute::Words alone =
        harness_.plain_command({.kind = Request::Kind::selected, .tests = request.tests});
    const execute::Words& copy = alone.empty() ? harness_.command : alone;
    request.wrapper = stress::beside(copy);
  }
  if (condition.company == Company::suite) return request;
  if (condition.factor == Factor::random_seed || condition.factor == Factor::runner_seed) {
    request.seed = static_cast<std::uint32_t>(parse_integer(condition.value).value_or(1));
  } else if (!harness_.traits.takes_order) {
    request.seed = condition.order;
  }
  request.kind = request.seed == 0 ? Request::Kind::selected : Request::Kind::shuffled;
  return request;
}

Request Lab::plain_request(const Condition& condition, const TestResult& test) const {
  Request request = request_for(condition, &test);
  if (request.command.empty()) request.command = harness_.plain_command(request);
  if (request.command.empty() && request.tests.empty()) request.command = harness_.command;
  request.kind = Request::Kind::first;
  request.twice = false;
  request.tests.clear();
  return request;
}

std::string Lab::plain_command(const Condition& condition, const TestResult& test) {
  constexpr std::size_t kLongestCommand = 3000;
  Request request = plain_request(condition, test);
  // The line may be pasted on another machine, where this program has another path.
  if (std::ranges::count(request.wrapper, stress::kWord) > 0)
    request.wrapper.front() = harness_.program;
  std::string line;
  for (const auto& [name, value] : request.variables)
    line += fmt::format("{}={} ", name, execute::shell_line({value}));
  if (!request.wrapper.empty()) line += execute::shell_line(request.wrapper) + " ";
  line += execute::shell_line(request.command);
  // With a secret masked, the command would no longer select the test.
  const bool can_be_shown =
      line.size() <= kLongestCommand && known_secrets().mask_text(line) == line;
  return !request.command.empty() && can_be_shown && !request.delays_callbacks ? line : "";
}

Round Lab::launch(Request request, bool is_stressed) {
  const Seconds hang = (5 * first_.end.took + Seconds{20}) * (is_stressed ? 8 : 1);
  if (left() <= Seconds{}) throw OutOfTime{};
  request.on_base = is_elsewhere_;
  Round round =
      rounds_.run(std::move(request), std::exchange(has_just_moved_, false) ? left() : hang);
  if (rounds_.was_cut_short(round)) throw OutOfTime{};
  ++launches_;
  return round;
}

/// Notes the tests that crashed their process in this round. Returns whether any is new.
bool Lab::note_crashers(const Request& request, const Round& round, const TestResult* test) {
  if (!round.fault) return false;
  std::set<const TestResult*> missing{request.tests.begin(), request.tests.end()};
  std::map<std::string_view, const TestResult*> last;
  for (const TestResult& result : round.results) {
    missing.erase(find(result.name));
    last[process_of(result)] = &result;
  }
  const std::size_t known = crashers_.size();
  for (const TestResult* one : missing) {
    const TestResult* result = last[process_of(*one)];
    if (result == nullptr || result->outcome != Outcome::failed) continue;
    const TestResult* crasher = find(function_of(*result).name);
    if (test == nullptr || crasher != &function_of(*test)) crashers_.insert(crasher);
  }
  return crashers_.size() > known;
}

void Lab::move_to(std::optional<workspace::Revision> revision) {
  is_elsewhere_ = has_just_moved_ = revision.has_value();
  if (revision) harness_.use_other(std::move(*revision));
}

void Lab::report_progress(const std::function<std::string()>& describe) {
  constexpr Seconds kBetweenReports{15};
  if (spent() < reported_at_ + kBetweenReports) return;
  reported_at_ = spent();
  harness_.say(fmt::format("{}; {:.0f} s are left.", describe(), std::max(left().count(), 0.0)));
}

Round Lab::run(const Condition& condition, const TestResult* test, const Extras& extras) {
  while (true) {
    Request request = request_for(condition, test);
    request.forked_pairs = extras.forked_pairs;
    request.copies = extras.copies;
    request.restored_state = extras.restored_state;
    request.lists_files = extras.lists_files;
    request.restored_files = extras.restored_files;
    if (request.seed == 0 && (request.tests.empty() || condition.company == Company::alone)) {
      if (!request.tests.empty()) request.kind = Request::Kind::shuffled;
      request.seed = new_seed();
    }
    // Draw a separate hash seed, or the one seed would fix both `random` and hashing.
    if (condition.factor == Factor::random_seed)
      request.variables["PYTHONHASHSEED"] = std::to_string(new_seed());
    last_seed_ = request.seed;
    Round round = launch(request, condition.is_stress());
    if (condition == whole_suite() && first_.unfinished) learn_tests(round);
    if (condition == Condition{} && !round.fault && !is_elsewhere_)
      start_up_ = std::max(round.end.took - execute::time_of(request.tests), Seconds{0.05});
    const bool was_cut_short = note_crashers(request, round, test);
    if (!was_cut_short || test == nullptr ||
        std::ranges::count(round.results, test->name, &TestResult::name) > 0) {
      return round;
    }
  }
}

Round Lab::run_plain_command(const Condition& condition, const TestResult& test,
                             std::uint32_t forked_pairs) {
  Request request = plain_request(condition, test);
  request.forked_pairs = forked_pairs;
  return launch(std::move(request), condition.is_stress());
}

Observation Lab::observe(const Round& round, const TestResult& test) const {
  using enum Observation::Result;
  Observation seen;
  const TestResult* own = nullptr;
  for (const TestResult& result : round.results) {
    if (result.name != test.name) continue;
    seen.was_skipped = result.outcome == Outcome::skipped;
    if (seen.was_skipped) continue;
    own = &result;
    if (result.outcome == Outcome::failed || result.retries > 0) break;
  }
  if (own != nullptr) {
    seen = {.result = own->outcome == Outcome::failed || own->retries > 0 ? failed : passed,
            .was_rescued = own->outcome == Outcome::passed && own->retries > 0,
            .signature = own->signature,
            .message = own->message,
            .raw_failure = own->raw_failure};
  } else if (has_died(round) && !round.has_failure()) {
    const std::string message = "The process died or hung before it reported this test.";
    return {.result = failed,
            .is_unattributed = true,
            .signature = message,
            .message = message,
            .before = company_of(test)};
  }
  for (const TestResult* result = round.results.data(); own != nullptr && result != own; ++result) {
    const TestResult* other = find(result->name);
    if (other != nullptr && result->process == own->process && is_company(*other, &test))
      seen.before.push_back(other->id);
  }
  return seen;
}

std::uint32_t Lab::new_seed() {
  return std::uniform_int_distribution<std::uint32_t>{Condition::kReversed + 1, 999'999}(seeds_);
}

Seconds Lab::expected_time(const Condition& condition, const TestResult* test) const {
  const Seconds plain = condition.company == Company::suite
                            ? first_.end.took
                            : start_up_ + execute::time_of(tests_for(condition, test));
  return plain * (condition.factor > Factor::short_pauses    ? 4
                  : condition.factor == Factor::short_pauses ? 1.6
                                                             : 1);
}

History failure_in(const Round& round, const TestResult& test, const Observation& seen) {
  History one{.tests = {{.id = test.id}}, .signatures = {seen.signature}};
  Run& run =
      one.runs.emplace_back(Run{.ran = TestSet::of(std::vector<TestIndex>{0}), .incidents = {{}}});
  one.samples[{0, 0}] = {.message = seen.message};
  const History& all = round.recorded;
  const auto own = std::ranges::find(round.results, test.name, &TestResult::name);
  const auto index = own == round.results.end() ? std::nullopt : all.find_test(own->id);
  const Incident* incident = index ? all.runs.front().incident_of(*index) : nullptr;
  if (incident == nullptr) return one;
  if (own->id == test.id) one.tests[0] = all.tests[*index];
  one.tests[0].passed_after = kNoTest;
  if (const auto sample = all.samples.find({*index, incident->signature});
      sample != all.samples.end())
    one.samples[{0, 0}] = sample->second;
  for (Cell cell : all.runs.front().cells(run_column::kErrors)) {
    if (std::exchange(cell.test, 0) == *index) run.named[run_column::kErrors].push_back(cell);
  }
  return one;
}

History record(std::vector<History> flakes, RunInfo info) {
  info.purpose = run_purpose::kExperiment;
  flakes.push_back({.runs = {Run{}}});
  for (History& flake : flakes) {
    for (Test& test : flake.tests) {
      test.first_seen = test.last_seen = info.started_at;
      test.last_passed = {};
    }
    for (auto& [key, sample] : flake.samples) sample.seen_at = info.started_at;
    Run& run = flake.runs.front();
    run.info = info;
    for (Incident& incident : run.incidents) {
      incident.outcome = Outcome::passed;
      incident.retries = 1;
    }
  }
  return history::merge(std::move(flakes));
}

}  // namespace flaky::experiment
