#include "support/other_processes.hpp"

#include <libproc.h>
#include <sys/ioctl.h>
#include <sys/proc.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include <fcntl.h>
#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <thread>

#include "model/test.hpp"
#include "support/parallel.hpp"
#include "support/posix/calls.hpp"
#include "support/text.hpp"

// The cross compiler lacks util.h, which declares this.
extern "C" int openpty(int*, int*, char*, struct termios*, winsize*);

namespace flaky {
namespace {
namespace others {

std::vector<int> all_processes() {
  // Leave room for processes that start between the two calls.
  std::vector<int> ids(std::max(::proc_listallpids(nullptr, 0), 0) + 256);
  ids.resize(
      std::max(::proc_listallpids(ids.data(), static_cast<int>(ids.size() * sizeof(int))), 0));
  return ids;
}

template <class Info>
bool ask(int id, int what, Info& info) {
  return ::proc_pidinfo(id, what, 0, &info, sizeof info) == sizeof info;
}

struct Start {
  /// Each argument and variable ends with a NUL.
  std::string arguments;
  std::string variables;
};

/// A process's arguments and environment. `sysctl` returns the argument count, the program's path,
/// NUL padding, the arguments and then the variables.
Start start_of(int id, std::vector<char>& buffer) {
  std::array name{CTL_KERN, KERN_PROCARGS2, id};
  std::size_t size = buffer.size();
  int count = 0;
  if (::sysctl(name.data(), name.size(), buffer.data(), &size, nullptr, 0) != 0 ||
      size < sizeof count)
    return {};
  std::memcpy(&count, buffer.data(), sizeof count);
  std::string_view rest{buffer.data() + sizeof count, size - sizeof count};
  rest.remove_prefix(std::min(rest.find_first_not_of('\0', rest.find('\0')), rest.size()));
  std::size_t end = 0;
  for (; count > 0 && end < rest.size(); --count)
    end = std::min(rest.find('\0', end), rest.size() - 1) + 1;
  return {std::string{rest.substr(0, end)}, std::string{rest.substr(end)}};
}

std::set<std::string> open_below(const fs::path& root) {
  std::set<std::string> files;
  const auto note = [&](std::string_view path) {
    // macOS may report a file on the data volume with or without this prefix.
    constexpr std::string_view kVolume = "/System/Volumes/Data";
    if (!is_within(path, root.native()) && path.starts_with(kVolume))
      path.remove_prefix(kVolume.size());
    if (is_within(path, root.native())) files.emplace(path);
  };
  for (const int id : all_processes()) {
    if (proc_vnodepathinfo folders{}; ask(id, PROC_PIDVNODEPATHINFO, folders))
      note(folders.pvi_cdir.vip_path);
    if (std::array<char, PROC_PIDPATHINFO_MAXSIZE> program{};
        ::proc_pidpath(id, program.data(), program.size()) > 0)
      note(program.data());
    const auto count_in = [](int bytes) { return std::max(bytes, 0) / sizeof(proc_fdinfo); };
    std::vector<proc_fdinfo> open(count_in(::proc_pidinfo(id, PROC_PIDLISTFDS, 0, nullptr, 0)));
    if (open.empty()) continue;
    open.resize(count_in(::proc_pidinfo(id, PROC_PIDLISTFDS, 0, open.data(),
                                        static_cast<int>(open.size() * sizeof(proc_fdinfo)))));
    for (const proc_fdinfo& one : open) {
      const auto ask_of_it = [&](int what, auto& info) {
        return ::proc_pidfdinfo(id, one.proc_fd, what, &info, sizeof info) == sizeof info;
      };
      // Skip O_EVTONLY descriptors: editors use them only to watch a file.
      if (vnode_fdinfowithpath file{}; one.proc_fdtype == PROX_FDTYPE_VNODE &&
                                       ask_of_it(PROC_PIDFDVNODEPATHINFO, file) &&
                                       (file.pfi.fi_openflags & O_EVTONLY) == 0)
        note(file.pvip.vip_path);
      if (socket_fdinfo socket{}; one.proc_fdtype == PROX_FDTYPE_SOCKET &&
                                  ask_of_it(PROC_PIDFDSOCKETINFO, socket) &&
                                  socket.psi.soi_kind == SOCKINFO_UN)
        note(socket.psi.soi_proto.pri_un.unsi_addr.ua_sun.sun_path);
    }
  }
  return files;
}

}  // namespace others
}  // namespace

/// macOS may hide the environment of system programs such as `sh`. So our children with no visible
/// environment count as marked, as do all descendants of a marked process.
std::vector<int> posix::marked_processes(ProcessMark mark) {
  const std::string variable = mark.variable();
  std::vector<char> buffer(static_cast<std::size_t>(::sysconf(_SC_ARG_MAX)));
  std::multimap<int, int> children;
  std::set<int> marked;
  for (const int id : others::all_processes()) {
    proc_bsdinfo info{};
    if (id == ::getpid() || !others::ask(id, PROC_PIDTBSDINFO, info) || info.pbi_status == SZOMB)
      continue;
    const others::Start start = others::start_of(id, buffer);
    if (is_build_daemon(start.arguments)) continue;
    const int parent = static_cast<int>(info.pbi_ppid);
    children.emplace(parent, id);
    if (contains(start.variables, variable) ||
        (parent == ::getpid() && !contains(start.variables, "PATH=") &&
         !contains(start.arguments, "--watchdog")))
      marked.insert(id);
  }
  std::vector<int> found{marked.begin(), marked.end()};
  for (std::size_t at = 0; at < found.size(); ++at) {
    for (auto [child, end] = children.equal_range(found[at]); child != end; ++child) {
      if (marked.insert(child->second).second) found.push_back(child->second);
    }
  }
  return found;
}

posix::PassingMark::PassingMark(ProcessMark /*mark*/) {}

posix::PassingMark::~PassingMark() = default;

bool posix::open_terminal(int& own_end, int& program_end, unsigned short rows,
                          unsigned short columns) {
  winsize size{.ws_row = rows, .ws_col = columns};
  return ::openpty(&own_end, &program_end, nullptr, nullptr, &size) == 0;
}

std::set<std::string> files_in_use(const fs::path& root, const std::vector<std::string>& wanted) {
  std::set<std::string> files = others::open_below(root);
  if (std::ranges::none_of(wanted, [&](const auto& path) { return files.contains(root / path); }))
    return files;
  // Spotlight briefly opens each new file, which must not block restoring it. So check twice.
  std::this_thread::sleep_for(std::chrono::milliseconds{500});
  const std::set<std::string> later = others::open_below(root);
  std::erase_if(files, [&](const std::string& file) { return !later.contains(file); });
  return files;
}

bool may_have_server_in(const fs::path& /*root*/) { return true; }

/// macOS lets no process choose its cores.
std::size_t narrow_to_fewest_cores() { return core_count(); }

}  // namespace flaky
