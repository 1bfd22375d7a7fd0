#include "execute/session.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <utility>

#include "execute/round.hpp"
#include "execute/round_reader.hpp"
#include "model/test.hpp"
#include "reports/checkout.hpp"
#include "reports/failure.hpp"
#include "source/source_tree.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/secrets.hpp"
#include "support/text.hpp"

namespace flaky::execute {
namespace {

using Fault = objection::RoundFault::Kind;

SessionSettings without_our_secrets(SessionSettings settings) {
  static const RE2 secret{"GITHUB_TOKEN|GH_TOKEN|OPENAI_API_KEY"};
  static const RE2 for_us{"FLAKY_DETECTOR_(WEBHOOK|INSIDE)|INPUT_(TOKEN|LLM-API-KEY|WEBHOOK)"};
  // The Actions runner gives these to an action, and not to a `run:` step. With `id-token: write`
  // it gives both the same token as ACTIONS_ID_TOKEN_REQUEST_TOKEN, so the tests keep that one.
  static const RE2 for_actions{"ACTIONS_(RUNTIME_TOKEN|RUNTIME_URL|RESULTS_URL|CACHE_URL)"};
  Words withheld;
  std::erase_if(settings.environment.variables, [&](const auto& variable) {
    const std::string& name = variable.first;
    if (RE2::FullMatch(name, for_us)) return true;
    if (std::ranges::count(settings.passed_on, name) > 0) return false;
    if (RE2::FullMatch(name, for_actions)) return true;
    if (!RE2::FullMatch(name, secret)) return false;
    withheld.push_back(name);
    return true;
  });
  if (!withheld.empty()) {
    log::info(fmt::format("The tests do not get {}. If they need that, name it in pass-env.",
                          join(withheld, " or ")));
  }
  settings.folder = fs::canonical(settings.folder);
  if (!settings.root.empty()) settings.root = fs::canonical(settings.root);
  return settings;
}

/// A search must tell a test that ends its process from one that merely fails.
void find_crashes_in_failures(Round& round) {
  for (const TestResult& result : round.results) {
    if (reports::tells_of_race(result.raw_failure)) round.fail(Fault::race, result.id);
    if (reports::tells_of_crash(result.raw_failure)) round.fail(Fault::crash, result.id);
  }
}

void check_how_it_ended(Round& round) {
  using enum ProgramEnd::How;
  if (round.end.how == interrupted) round.fail(Fault::interrupted);
  if (round.end.how == timed_out)
    round.fail(Fault::timeout, fmt::format("after {:.0f} s", round.end.took.count()));
  if (round.end.how == killed) round.fail(Fault::crash, fmt::format("signal {}", round.end.code));
}

void check_the_exit(bool is_first, Round& round) {
  // Statuses from here up come from a shell or wrapper: a time limit, a missing program or a
  // signal.
  constexpr int kFirstShellStatus = 124;
  const int status = round.end.code;
  if (round.recorded.runs.empty() && !is_first)
    round.fail(Fault::no_report, fmt::format("exit status {}", status));
  if (round.recorded.runs.empty() && status != 0)
    round.fail(Fault::failed_without_report, std::to_string(status));
  if (status >= kFirstShellStatus || (status != 0 && !round.has_failure()))
    round.fail(Fault::unexplained_exit, std::to_string(status));
}

void show_end_of(const std::string& what, const Path& log_file) {
  constexpr std::streamoff kShownBytes = 6000;
  std::ifstream file{log_file, std::ios::binary | std::ios::ate};
  file.seekg(std::max<std::streamoff>(file.tellg() - kShownBytes, 0));
  const std::string text{std::istreambuf_iterator<char>{file}, {}};
  if (!trim(text).empty())
    log::info(fmt::format("The end of the output of {}:\n{}", what, redact(clean_text(text))));
}

/// Changes the text of each file in a round's folder.
void rewrite_files(const Path& folder, const std::function<std::string(std::string_view)>& change) {
  for (const auto& entry : fs::recursive_directory_iterator{folder}) {
    if (entry.is_symlink() || !entry.is_regular_file()) continue;
    const std::string text = read_file(entry.path());
    if (const std::string changed = change(text); changed != text)
      write_file(entry.path(), changed);
  }
}

/// A Python with the project's packages, where the driver does not know which one ran.
Path python_on_the_path(const workspace::SameStart& start, const Environment& environment) {
  const auto is_python = [](const auto& file) {
    return file.second.area == workspace::Area::project && file.first.ends_with(".py");
  };
  if (std::ranges::none_of(start.tree(), is_python)) return {};
  const auto found = program_output(
      {kSystem.is_posix ? "python3" : "python", "-c", "import sys, venv; print(sys.executable)"},
      environment);
  return trim(found.value_or(""));
}

}  // namespace

struct Session::Base {
  Base(const workspace::SameStart& users, const workspace::Revision& revision,
       workspace::OtherCommit::Settings settings, const workspace::OutsideCode::Settings& outside)
      : checkout{users, revision, std::move(settings)},
        watch{users, checkout, revision.changed_files, outside} {}

  workspace::OtherCommit checkout;
  workspace::CodeWatch watch;
  /// The base's files as they were after its `setup`.
  std::optional<workspace::SameStart> start;
  reports::Checkout packages{checkout.root(),
                             [this] { return source::LocalTree{checkout.root()}.paths(); }};
};

Session::Session(SessionSettings settings)
    : settings_{without_our_secrets(std::move(settings))},
      scratch_{settings_.environment},
      watchdog_{{std::string{kWatchdogWord}, std::to_string(launcher_.mark().number),
                 scratch_.path(), settings_.root},
                settings_.environment,
                launcher_.mark()},
      driver_{choose_driver(settings_.command, settings_.runner, settings_.folder,
                            settings_.environment)} {
  if (!settings_.root.empty()) {
    start_.emplace(workspace::SameStart::Settings{settings_.root,
                                                  settings_.environment,
                                                  scratch_.path(),
                                                  {settings_.results},
                                                  settings_.in_ci,
                                                  false,
                                                  join(settings_.command, " ")});
  }
  // Start a little early, since files are dated by a coarser clock.
  started_ = fs::file_time_type::clock::now() - std::chrono::milliseconds{20};
}

Session::~Session() {
  // If the command ran only once, leave its background processes. Later steps may need them.
  if (rounds_ > 1) launcher_.end_leftovers();
  for (const auto& [report, copy] : reports_outside_) {
    std::error_code error;
    if (!fs::copy_file(copy, report, fs::copy_options::overwrite_existing, error))
      log::warn(fmt::format("{} is a re-run's: {}.", report.string(), error.message()));
  }
}

/// Copies the first round's reports that lie outside the checkout, so that they can be restored
/// after re-runs overwrite them.
void Session::keep_reports_outside(const std::vector<Path>& reports) {
  static const RE2 report{
      R"re((?:^|[\s='"])((?:/|\.\.[/\\]|[A-Za-z]:[/\\])[^\s='"]+\.(?:xml|json|out|html|lcov|info|trx))\b)re"};
  std::string named = join(settings_.command, " ");
  for (const auto& [name, value] : settings_.environment.variables) named += " " + value;
  std::vector<Path> candidates = reports;
  re2::StringPiece rest{named};
  for (std::string path; RE2::FindAndConsume(&rest, report, &path);)
    candidates.push_back((settings_.folder / path).lexically_normal());
  for (const Path& file : candidates) {
    std::error_code error;
    const Path copy = scratch_.path() / fmt::format("report-{}", reports_outside_.size());
    if (is_within(folded_paths(file.string()), folded_paths(settings_.root.string())) ||
        is_within(file.string(), scratch_.path().string()) || reports_outside_.contains(file) ||
        fs::last_write_time(file, error) < started_)
      continue;
    if (fs::copy_file(file, copy, error)) reports_outside_[file] = copy;
  }
}

/// Returns what went wrong, or else nothing.
std::string Session::run_shell(std::string_view name, const std::string& script, bool on_base,
                               const Path& folder) {
  const Program program{
      .arguments = {"sh", "-ec", on_base ? base_->checkout.placed(script) : script},
      .environment = on_base ? base_->checkout.environment() : settings_.environment,
      .folder =
          on_base ? Path{base_->checkout.placed(settings_.folder.string())} : settings_.folder,
      .output = Program::Output::logged,
      .log = folder / fmt::format("{}.log", name),
      .time_limit = std::chrono::hours{1}};
  // A service that `reset` restarts is the user's, so it is not marked as ours to end.
  const ProgramEnd end = name == "reset" ? launcher_.run_unmarked(program) : launcher_.run(program);
  if (end.succeeded()) return {};
  if (end.how != ProgramEnd::How::interrupted) show_end_of(in_backticks(name), program.log);
  return fmt::format("the `{}` command failed", name);
}

void Session::use_other(workspace::Revision revision) {
  launcher_.end_leftovers();
  base_.reset();
  base_problem_.clear();
  settings_.base = [revision = std::move(revision)] { return revision; };
}

void Session::prepare_base(const Path& folder) {
  if (!start_ || !settings_.base) throw Error{"there is no base"};
  const workspace::Revision revision = settings_.base();
  const Path home = scratch_.path() / "base";
  // Each commit gets the same path, so that a compiler's cache still recognises its files.
  Path python = driver_->python();
  if (python.empty() && driver_->runner().empty())
    python = python_on_the_path(*start_, settings_.environment);
  base_ = std::make_unique<Base>(
      *start_, revision,
      workspace::OtherCommit::Settings{home, settings_.environment, python,
                                       !settings_.setup.empty()},
      workspace::OutsideCode::Settings{settings_.root, settings_.folder, scratch_.path(),
                                       settings_.environment,
                                       join(settings_.command, " ") + " " + settings_.setup});
  if (!settings_.setup.empty()) {
    log::info("Setting up the other commit.");
    fs::create_directories(base_->checkout.placed(settings_.folder.string()));
    base_->watch.start();
    has_run_setup_ = true;
    const std::string problem = run_shell("setup", settings_.setup, true, folder);
    base_->watch.finish_setup();
    if (!problem.empty()) throw Error{problem + " there"};
    launcher_.end_leftovers();
  }
  if (!fs::is_directory(base_->checkout.placed(settings_.folder.string())))
    throw Error{"it lacks the folder that the command runs in"};
  base_->checkout.point_packages_here();
  base_->watch.reads.has_users_server = may_have_server_in(settings_.root);
  base_->start.emplace(workspace::SameStart::Settings{.root = base_->checkout.root(),
                                                      .environment = settings_.environment,
                                                      .scratch = home,
                                                      .in_ci = true,
                                                      .disposable = true});
}

/// Returns why the round will not start as the first did, or else nothing.
std::string Session::prepare(const Request& request, const Path& folder) {
  launcher_.pause(request.pause);
  launcher_.end_leftovers();
  if (!start_) return {};
  if (rounds_ == 2) {
    keep_reports_outside(first_reports_);
    start_->know_as_outputs(first_reports_);
  }
  const bool exact = request.kind == Request::Kind::whole || request.is_cold;
  const bool is_base_new = request.on_base && !base_ && base_problem_.empty();
  std::string obstacle;
  if (!request.on_base || is_base_new) obstacle = start_->rewind(exact, request.restored_files);
  if (!request.on_base && request.kind == Request::Kind::whole) start_->expect_whole_round();
  try {
    if (is_base_new) prepare_base(folder);
  } catch (const std::runtime_error& error) {
    base_problem_ = truncate(clean_line(redact(error.what())), 300);
    while (base_problem_.ends_with('.')) base_problem_.pop_back();
    base_.reset();
  }
  if (request.on_base) obstacle = base_ ? base_->start->rewind(exact, request.restored_files) : "";
  if (settings_.reset.empty() || request.restored_files || (request.on_base && !base_))
    return obstacle;
  const std::string problem = run_shell("reset", settings_.reset, request.on_base, folder);
  return obstacle.empty() ? problem : obstacle;
}

void Session::read_results(Driver& driver, const Request& request, const Path& folder,
                           Round& round) {
  const bool is_first = request.kind == Request::Kind::first && !request.is_experiment;
  Round end_alone{.end = round.end};
  check_how_it_ended(end_alone);
  try {
    reports::PackageClues packages{request.on_base ? &base_->packages : settings_.checkout.get(),
                                   driver.placed(settings_.folder), settings_.labels};
    packages.labels.push_back(join(settings_.command, " "));
    const std::vector<Path> reports = driver.reports(folder);
    if (rounds_ == 1) first_reports_ = reports;
    read_round(reports, settings_.limits, packages, round);
    driver.inspect(request, folder, round);
  } catch (const Error& error) {
    round.fail(Fault::no_report, error.what());
  }
  if (round.died_in_a_test && !request.is_experiment &&
      round.end.how != ProgramEnd::How::interrupted) {
    round.fault.reset();
    return;
  }
  if (end_alone.fault) round.fault = end_alone.fault;
  if (request.is_experiment) find_crashes_in_failures(round);
  // A command that passes without us passes with us, even if we cannot read what it left.
  if (is_first && round.end.succeeded() && round.fault && round.fault->kind == Fault::no_report) {
    log::warn("The command's report could not be read: " + round.fault->detail);
    round = {.end = round.end};
  }
  check_the_exit(is_first, round);
  if (driver.command().may_go_on && !round.end.succeeded()) round.unfinished = true;
}

Round Session::launch(const Request& request, const Path& folder, bool is_first) {
  const std::unique_ptr<Driver> other =
      request.command.empty()
          ? nullptr
          : choose_driver(request.command, {.runner = std::string{driver_->runner()}},
                          settings_.folder, settings_.environment);
  Driver& driver = other ? *other : *driver_;
  const workspace::OtherCommit* base = request.on_base ? &base_->checkout : nullptr;
  const auto placed = [base](std::string_view text) {
    return base != nullptr ? base->placed(text) : std::string{text};
  };
  driver.placed = [placed](const Path& path) { return Path{placed(path.string())}; };
  Invocation invocation = driver.invoke(request, folder);
  if (is_first) first_words_ = invocation.command;
  if (base != nullptr) rewrite_files(folder, placed);
  invocation.command.insert(invocation.command.begin(), request.wrapper.begin(),
                            request.wrapper.end());
  // Beside the other checkout there is nothing for a path such as `../venv/bin/python` to lead to.
  for (std::string& word : invocation.command) {
    if (base != nullptr && word.starts_with("../"))
      word = (settings_.folder / word).lexically_normal().string();
  }
  std::ranges::transform(invocation.command, invocation.command.begin(), placed);
  Program program{.arguments = std::move(invocation.command),
                  .environment = base != nullptr ? base->environment() : settings_.environment,
                  .folder = driver.placed(settings_.folder),
                  .output = is_first ? settings_.output : Program::Output::logged,
                  .log = folder / "output.log",
                  .as_if = settings_.output,
                  .filter = std::move(invocation.filter),
                  .time_limit = request.time_limit};
  auto& variables = program.environment.variables;
  for (const auto& [name, value] : invocation.variables) variables[name] = placed(value);
  for (const auto& [name, value] : request.variables) variables[name] = value;
  // Only the first round may write to the workflow's summary, outputs and environment.
  for (const char* name : {"GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT", "GITHUB_ENV"}) {
    if (!is_first && variables.contains(name))
      write_file(variables[name] = (folder / name).string(), "");
  }
  if (base_) base_->watch.start();
  Round round{.end = launcher_.run(program)};
  std::string obstacle;
  if (base != nullptr) {
    base_->watch.finish_on_other();
  } else if (const std::string file = base_ ? base_->watch.finish_on_users() : ""; !file.empty()) {
    obstacle =
        fmt::format("the tests read the base's {}, so `setup` has changed your own environment",
                    in_backticks(file));
  } else if (!kSystem.sees_reads && has_run_setup_) {
    obstacle = fmt::format(
        "`setup` has run, and {} cannot tell whether the tests now read the base's files",
        kSystem.name);
  }
  if (round.end.how == ProgramEnd::How::interrupted) signal_ = round.end.code;
  read_results(driver, request, folder, round);
  round.start_obstacle = std::move(obstacle);
  if (request.lists_files && start_)
    round.left_state = (base != nullptr ? *base_->start : *start_).written();
  driver.placed = std::identity{};
  if (base == nullptr) return round;
  for (TestResult& test : round.results) {
    for (std::string* text : {&test.name.file, &test.name.classname, &test.name.name, &test.id,
                              &test.signature, &test.message, &test.error})
      *text = base->as_users(*text);
  }
  base_->watch.reads.has_run_whole =
      base_->watch.reads.has_run_whole || request.kind == Request::Kind::whole;
  round.base = base_->watch.status();
  return round;
}

/// Runs the first round. If the driver gets no report from its runner, the command is treated as an
/// unknown one from then on.
Round Session::launch_first(const Request& request, const Path& folder) {
  Round round = launch(request, folder, true);
  const bool knows_why = round.fault && round.fault->kind != Fault::no_report &&
                         round.fault->kind != Fault::failed_without_report;
  if (driver_->runner().empty() || !first_reports_.empty() || knows_why) return round;
  log::info(fmt::format(
      "{} did not report to us, so the command's own reports or its exit status decide.",
      driver_->runner()));
  driver_ = other_driver({{.prefix = settings_.command}, settings_.folder, settings_.environment},
                         started_);
  // The runner may have refused our flags, so try again without them.
  if (!round.end.succeeded() && first_words_ != settings_.command && !exists(folder / "started") &&
      (!start_ || start_->rewind(true).empty()))
    return launch(request, folder, true);
  round = {.end = round.end};
  read_results(*driver_, request, folder, round);
  return round;
}

Round Session::run(const Request& request) {
  const auto started = std::chrono::steady_clock::now();
  const std::uint32_t number = rounds_++;
  const Path folder = scratch_.path() / std::to_string(number);
  fs::create_directory(folder);
  if (number == 0) return launch_first(request, folder);

  const std::string obstacle = prepare(request, folder);
  Round round;
  try {
    if (!request.on_base || base_) round = launch(request, folder, false);
  } catch (const std::runtime_error& error) {
    // The system may refuse a command that names many tests. Whole rounds then take over.
    if (request.tests.empty() && !request.on_base) throw;
    round.fail(Fault::no_report, error.what());
  }
  if (request.on_base && round.fault && round.end.took == Seconds{}) {
    base_problem_ =
        "the command cannot start there. If it must be built or installed first, give a `setup` "
        "command";
    base_.reset();
  }
  round.preparing = std::chrono::steady_clock::now() - started - round.end.took;
  if (!obstacle.empty()) round.start_obstacle = obstacle;
  if (round.fault) round.fault->rerun = number;
  if (request.on_base && !base_) {
    round.base = {Control::missing, base_problem_};
    log::info(fmt::format("The {} cannot be run: {}.",
                          request.is_experiment ? "other commit" : "base", base_problem_));
  } else if (!request.is_experiment) {
    if (round.fault && signal_ == 0)
      show_end_of(fmt::format("re-run {}", number), folder / "output.log");
  } else if (!obstacle.empty() && !std::exchange(has_told_of_obstacle_, true)) {
    log::warn(fmt::format("The tests no longer start as they first did: {}.", obstacle));
  }
  std::error_code left_for_later;
  fs::remove_all(folder, left_for_later);
  return round;
}

void watch_session(const Words& arguments, const Environment& environment) {
  if (arguments.size() != 4 || !Watchdog::outlives_parent()) return;
  kill_marked({static_cast<std::uint32_t>(parse_integer(arguments[1]).value_or(0))});
  if (!arguments[3].empty()) workspace::SameStart::recover_after_kill(arguments[3], environment);
  std::error_code left;
  if (Path{arguments[2]}.filename().string().starts_with("flaky-detector-"))
    fs::remove_all(arguments[2], left);
}

}  // namespace flaky::execute
