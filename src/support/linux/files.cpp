#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <map>
#include <thread>

#include "support/file_tree.hpp"
#include "support/posix/calls.hpp"

namespace flaky {

std::optional<posix::Status> posix::status_of(int parent, const char* name) {
  struct statx found {};
  if (::statx(parent, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, STATX_BASIC_STATS, &found) != 0)
    return std::nullopt;
  return Status{{kind_of(found.stx_mode), found.stx_mode & 07777U, found.stx_uid, found.stx_gid,
                 found.stx_size, found.stx_ino,
                 found.stx_mtime.tv_sec * kNanoseconds + found.stx_mtime.tv_nsec,
                 found.stx_ctime.tv_sec * kNanoseconds + found.stx_ctime.tv_nsec},
                makedev(found.stx_dev_major, found.stx_dev_minor),
                (found.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0};
}

int posix::rename_without_replacing(const char* from, const char* to) {
  return ::renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
}

bool are_on_one_mount(const fs::path& first, const fs::path& second) {
  // `rename` checks the mounts first, so a missing file gives EXDEV across mounts and ENOENT within
  // one.
  constexpr const char* kAbsent = ".flaky-detector-absent";
  return std::rename((first / kAbsent).c_str(), (second / kAbsent).c_str()) != 0 && errno == ENOENT;
}

struct ReadWatch::State {
  int handle = ::inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
  std::map<int, std::string> folders;
  std::set<std::pair<int, std::string>> opened;
  std::atomic<bool> complete = handle >= 0;
  /// The kernel's event queue can overflow, so a thread drains it continuously.
  std::jthread reader{[this](const std::stop_token& stop) {
    for (pollfd waiting{handle, POLLIN, 0}; !stop.stop_requested(); read_events())
      ::poll(&waiting, 1, 10);
    read_events();
  }};

  void read_events() {
    std::array<char, 65536> buffer;
    for (ssize_t size = 0; (size = ::read(handle, buffer.data(), buffer.size())) > 0;) {
      for (const char* at = buffer.data(); at < buffer.data() + size;) {
        inotify_event event;
        std::memcpy(&event, at, sizeof event);
        if ((event.mask & IN_Q_OVERFLOW) != 0) complete = false;
        if (event.len > 0 && (event.mask & IN_ISDIR) == 0)
          opened.emplace(event.wd, at + sizeof event);
        at += sizeof event + event.len;
      }
    }
  }
};

ReadWatch::ReadWatch() : state_{std::make_unique<State>()} {}

ReadWatch::~ReadWatch() { finish(); }

void ReadWatch::add(const fs::path& folder) {
  const int watch = ::inotify_add_watch(state_->handle, folder.c_str(), IN_OPEN | IN_ONLYDIR);
  if (watch >= 0) state_->folders[watch] = folder.string();
  if (watch < 0 && errno != ENOENT && errno != ENOTDIR) state_->complete = false;
}

std::optional<std::set<std::string>> ReadWatch::finish() {
  if (state_->reader.joinable()) {
    state_->reader.request_stop();
    state_->reader.join();
    ::close(state_->handle);
  }
  if (!state_->complete) return std::nullopt;
  std::set<std::string> files;
  for (const auto& [watch, name] : state_->opened)
    files.insert(state_->folders[watch] + "/" + name);
  return files;
}

}  // namespace flaky
