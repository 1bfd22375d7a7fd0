#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "support/environment.hpp"
#include "support/filesystem.hpp"

/// Finding the processes that we started, however they have detached, and what others are doing.
namespace flaky {

/// Identifies a program's descendants by something they inherit: an environment variable, or on
/// Windows a job object.
struct ProcessMark {
  std::uint32_t number = 0;

  static ProcessMark fresh();
  [[nodiscard]] std::string variable() const;
};

/// Build daemons are never killed, since they hold a compiler's cache and no test state.
/// `arguments` is a command line with a NUL after each argument.
bool is_build_daemon(std::string_view arguments);
/// Suspends the marked processes until `wait` returns.
void while_paused(ProcessMark mark, const std::function<void()>& wait);
/// Returns once the marked processes are gone, so that their ports and locks are free.
void kill_marked(ProcessMark mark);

/// The paths below `root` that any process has open or uses as its working directory. Windows
/// cannot list them, so it checks only `wanted`, whose paths are relative to `root`.
std::set<std::string> files_in_use(const fs::path& root, const std::vector<std::string>& wanted);
/// Whether a process with its working directory below `root`, other than our ancestors, listens on
/// a port. Only Linux checks; other systems always return true.
bool may_have_server_in(const fs::path& root);

/// Starts a second copy of this program, which cleans up if this process is killed. The copy gets
/// `arguments` and calls `outlives_parent`.
class Watchdog {
 public:
  Watchdog(std::vector<std::string> arguments, const Environment& environment, ProcessMark mark);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  /// Blocks until the parent dismisses the watchdog (false) or dies without doing so (true).
  static bool outlives_parent();

 private:
  std::intptr_t line_ = -1;
};

}  // namespace flaky
