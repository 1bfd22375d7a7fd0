#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "support/file_tree.hpp"
#include "support/other_processes.hpp"

/// What the shared POSIX code needs from linux/ or macos/.
namespace flaky::posix {

inline constexpr std::int64_t kNanoseconds = 1'000'000'000;

struct Status {
  FileState state;
  std::uint64_t device = 0;
  bool is_mount = false;
};

FileState::Kind kind_of(unsigned mode);
/// The status of `name` in the open folder `parent`. Does not follow links.
std::optional<Status> status_of(int parent, const char* name);
/// As `rename`, but fails with `EEXIST` if `to` exists, or `EINVAL` if the file system cannot
/// check.
int rename_without_replacing(const char* from, const char* to);
/// Opens a pseudo-terminal, as `openpty` does.
bool open_terminal(int& own_end, int& program_end, unsigned short rows, unsigned short columns);

/// The live processes that have the mark, except this process and build daemons.
std::vector<int> marked_processes(ProcessMark mark);
void signal_marked(ProcessMark mark, int signal);

/// While this object exists, new child processes get a mark that survives clearing their
/// environment. On Linux the mark is the value of RLIMIT_LOCKS, which the kernel no longer uses.
class PassingMark {
 public:
  explicit PassingMark(ProcessMark mark);
  PassingMark(const PassingMark&) = delete;
  PassingMark& operator=(const PassingMark&) = delete;
  ~PassingMark();

 private:
  [[maybe_unused]] std::uint64_t before_ = 0;
};

}  // namespace flaky::posix
