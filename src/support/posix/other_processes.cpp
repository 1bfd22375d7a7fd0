#include "support/other_processes.hpp"

#include <csignal>
#include <thread>

#include "support/posix/calls.hpp"

namespace flaky {

void posix::signal_marked(ProcessMark mark, int signal) {
  for (const int id : posix::marked_processes(mark)) ::kill(id, signal);
}

void kill_marked(ProcessMark mark) {
  // Repeat, since a process may fork as it is killed. Give up in the end, since one that is blocked
  // on a disk may never exit.
  for (int sweep = 0; sweep < 200; ++sweep) {
    const std::vector<int> left = posix::marked_processes(mark);
    if (left.empty()) return;
    for (const int id : left) ::kill(id, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
}

void while_paused(ProcessMark mark, const std::function<void()>& wait) {
  const std::vector<int> processes = posix::marked_processes(mark);
  for (const int id : processes) ::kill(id, SIGSTOP);
  wait();
  for (const int id : processes) ::kill(id, SIGCONT);
}

}  // namespace flaky
