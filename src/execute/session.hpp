#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "execute/arguments.hpp"
#include "execute/driver.hpp"
#include "execute/round.hpp"
#include "reports/checkout.hpp"
#include "support/environment.hpp"
#include "support/files.hpp"
#include "support/filesystem.hpp"
#include "support/limits.hpp"
#include "support/other_processes.hpp"
#include "support/process.hpp"
#include "workspace/other_commit.hpp"
#include "workspace/same_start.hpp"

namespace flaky::execute {

struct SessionSettings {
  Words command;
  RunnerChoice runner;
  Path folder = ".";
  /// Our environment. The command gets it without our tokens and keys, except those in `passed_on`.
  Environment environment;
  Words passed_on;
  /// Where the first round's output goes.
  Program::Output output = Program::Output::inherited;
  Limits limits;
  /// Tells the tests' packages; may be null.
  std::shared_ptr<const reports::Checkout> checkout;
  /// The job's names, which may also hint at the package.
  Words labels;
  /// The checkout, which is restored before each re-run; empty to leave it as it is.
  Path root;
  /// Our results folder, which is not restored.
  Path results;
  bool in_ci = false;
  /// Shell commands that restore state outside the checkout, and that prepare another commit's.
  std::string reset;
  std::string setup;
  /// The change's base, for `Request::on_base`. Throws an `Error` that says why there is none.
  std::function<workspace::Revision()> base;
};

/// Launches one test command as often as it is asked to, each time from the same start. When it
/// ends, the checkout has the first round's files.
class Session {
 public:
  explicit Session(SessionSettings settings);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Throws an `Error` where the command cannot be started.
  Round run(const Request& request);

  /// From now on, `Request::on_base` means this revision.
  void use_other(workspace::Revision revision);

  [[nodiscard]] Driver& driver() { return *driver_; }
  [[nodiscard]] const SessionSettings& settings() const { return settings_; }
  /// The signal that interrupted a round; 0 for none.
  [[nodiscard]] int signal() const { return signal_; }

 private:
  struct Base;

  std::string prepare(const Request& request, const Path& folder);
  void prepare_base(const Path& folder);
  std::string run_shell(std::string_view name, const std::string& script, bool on_base,
                        const Path& folder);
  Round launch_first(const Request& request, const Path& folder);
  Round launch(const Request& request, const Path& folder, bool is_first);
  void read_results(Driver& driver, const Request& request, const Path& folder, Round& round);
  void keep_reports_outside(const std::vector<Path>& reports);

  SessionSettings settings_;
  ScratchFolder scratch_;
  Launcher launcher_;
  Watchdog watchdog_;
  std::unique_ptr<Driver> driver_;
  std::optional<workspace::SameStart> start_;
  std::unique_ptr<Base> base_;
  /// Why there is no base, once that is known.
  std::string base_problem_;
  Words first_words_;
  bool has_run_setup_ = false;
  std::vector<Path> first_reports_;
  fs::file_time_type started_;
  /// The first round's reports outside the checkout, each with our copy.
  std::map<Path, Path> reports_outside_;
  std::uint32_t rounds_ = 0;
  bool has_told_of_obstacle_ = false;
  int signal_ = 0;
};

/// A `Session` starts this program with this argument as its watchdog, which runs `watch_session`.
/// If the session is killed, the watchdog ends the tests and restores the checkout's files.
inline constexpr std::string_view kWatchdogWord = "--watchdog";
void watch_session(const Words& arguments, const Environment& environment);

}  // namespace flaky::execute
