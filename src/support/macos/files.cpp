#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

#include "support/file_tree.hpp"
#include "support/posix/calls.hpp"

namespace flaky {

std::optional<posix::Status> posix::status_of(int parent, const char* name) {
  struct stat found {};
  if (::fstatat(parent, name, &found, AT_SYMLINK_NOFOLLOW) != 0) return std::nullopt;
  const auto nanoseconds = [](timespec time) { return time.tv_sec * kNanoseconds + time.tv_nsec; };
  // macOS mounts only folders, which the walk detects by their device, so `is_mount` stays unset.
  return Status{{kind_of(found.st_mode), found.st_mode & 07777U, found.st_uid, found.st_gid,
                 static_cast<std::uint64_t>(found.st_size), found.st_ino,
                 nanoseconds(found.st_mtimespec), nanoseconds(found.st_ctimespec)},
                static_cast<std::uint64_t>(found.st_dev)};
}

int posix::rename_without_replacing(const char* from, const char* to) {
  const int result = ::renamex_np(from, to, RENAME_EXCL);
  if (result != 0 && errno == ENOTSUP) errno = EINVAL;
  return result;
}

bool are_on_one_mount(const fs::path& first, const fs::path& second) {
  struct stat one {};
  struct stat other {};
  return ::stat(first.c_str(), &one) == 0 && ::stat(second.c_str(), &other) == 0 &&
         one.st_dev == other.st_dev;
}

/// Does nothing: watching file opens on macOS needs root or an entitlement from Apple.
struct ReadWatch::State {};
ReadWatch::ReadWatch() = default;
ReadWatch::~ReadWatch() = default;
void ReadWatch::add(const fs::path& /*folder*/) {}
std::optional<std::set<std::string>> ReadWatch::finish() { return std::nullopt; }

}  // namespace flaky
