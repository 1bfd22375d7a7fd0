#include "support/other_processes.hpp"

#include <fmt/format.h>
#include <pty.h>
#include <re2/re2.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>
#include <sstream>

#include <algorithm>
#include <fstream>
#include <utility>

#include "model/test.hpp"
#include "support/parallel.hpp"
#include "support/posix/calls.hpp"
#include "support/system.hpp"
#include "support/text.hpp"

namespace flaky {
namespace {
namespace others {

/// Reads a file in /proc. Empty if the process is gone or belongs to another user.
std::string read_all(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream{file}.rdbuf();
  return std::move(text).str();
}

void for_each_process(const std::function<void(int id, const fs::path& folder)>& visit) {
  std::error_code error;
  for (fs::directory_iterator entry{"/proc", error}, end; entry != end; entry.increment(error)) {
    if (const auto id = parse_integer(entry->path().filename().string()))
      visit(static_cast<int>(*id), entry->path());
  }
}

/// The targets of the process's open file descriptors.
std::vector<std::string> open_in(const fs::path& process) {
  std::vector<std::string> targets;
  std::error_code error;
  for (fs::directory_iterator entry{process / "fd", error}, end; entry != end;
       entry.increment(error))
    targets.push_back(fs::read_symlink(entry->path(), error).string());
  return targets;
}

/// The process's state letter and parent id, which follow its name in /proc/PID/stat.
std::pair<char, int> status_of(const fs::path& process) {
  const std::string status = read_all(process / "stat");
  const auto fields = split(std::string_view{status}.substr(status.rfind(')') + 1), ' ');
  if (fields.size() < 3) return {'X', 0};
  return {fields[1].front(), static_cast<int>(parse_integer(fields[2]).value_or(0))};
}

bool is_daemon(const fs::path& process) { return is_build_daemon(read_all(process / "cmdline")); }

}  // namespace others
}  // namespace

std::vector<int> posix::marked_processes(ProcessMark mark) {
  using namespace others;
  const std::string variable = mark.variable();
  std::vector<int> found;
  for_each_process([&](int id, const fs::path& folder) {
    rlimit limit{};
    const bool is_marked =
        (::prlimit(id, RLIMIT_LOCKS, nullptr, &limit) == 0 && limit.rlim_cur == mark.number) ||
        contains(read_all(folder / "environ"), variable);
    if (is_marked && id != ::getpid() && others::status_of(folder).first != 'Z' &&
        !is_daemon(folder))
      found.push_back(id);
  });
  return found;
}

posix::PassingMark::PassingMark(ProcessMark mark) {
  rlimit limit{};
  ::getrlimit(RLIMIT_LOCKS, &limit);
  before_ = std::exchange(limit.rlim_cur, mark.number);
  ::setrlimit(RLIMIT_LOCKS, &limit);
}

posix::PassingMark::~PassingMark() {
  rlimit limit{};
  ::getrlimit(RLIMIT_LOCKS, &limit);
  limit.rlim_cur = before_;
  ::setrlimit(RLIMIT_LOCKS, &limit);
}

std::set<std::string> files_in_use(const fs::path& root,
                                   const std::vector<std::string>& /*wanted*/) {
  std::set<std::string> files;
  others::for_each_process([&](int /*id*/, const fs::path& folder) {
    std::vector<std::string> targets = others::open_in(folder);
    std::error_code gone;
    for (const char* link : {"cwd", "exe"})
      targets.push_back(fs::read_symlink(folder / link, gone).string());
    for (std::string& target : targets) {
      if (is_within(target, root.string())) files.insert(std::move(target));
    }
  });
  // The descriptor of a Unix socket does not show its path, so look that up separately.
  const std::string sockets = others::read_all("/proc/net/unix");
  for (const std::string_view line : split(sockets, '\n')) {
    const auto path = line.find(root.string() + "/");
    if (path != std::string_view::npos) files.emplace(line.substr(path));
  }
  return files;
}

bool may_have_server_in(const fs::path& root) {
  static const RE2 listening{R"(\n *\d+: \S+ \S+ 0A(?: +\S+){5} +(\d+))"};
  std::set<std::string> sockets;
  const std::string table = others::read_all("/proc/net/tcp") + others::read_all("/proc/net/tcp6");
  re2::StringPiece rest{table};
  for (std::string inode; RE2::FindAndConsume(&rest, listening, &inode);)
    sockets.insert("socket:[" + inode + "]");
  std::set<int> above_us;
  for (int id = ::getpid(); id > 0 && above_us.insert(id).second;)
    id = others::status_of(fmt::format("/proc/{}", id)).second;

  bool found = false;
  others::for_each_process([&](int id, const fs::path& folder) {
    std::error_code gone;
    if (found || above_us.contains(id) ||
        !is_within(fs::read_symlink(folder / "cwd", gone).string(), root.string()) ||
        others::is_daemon(folder))
      return;
    found = std::ranges::any_of(others::open_in(folder),
                                [&](const std::string& one) { return sockets.contains(one); });
  });
  return found;
}

bool posix::open_terminal(int& own_end, int& program_end, unsigned short rows,
                          unsigned short columns) {
  const winsize size{.ws_row = rows, .ws_col = columns};
  return ::openpty(&own_end, &program_end, nullptr, nullptr, &size) == 0;
}

std::size_t narrow_to_fewest_cores() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(std::max(::sched_getcpu(), 0), &cores);
  ::sched_setaffinity(0, sizeof cores, &cores);
  return core_count();
}

bool system_trusts(const std::vector<std::string>& /*certificates*/, const std::string& /*host*/) {
  return false;
}

}  // namespace flaky
