#include "support/file_tree.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "support/error.hpp"
#include "support/posix/calls.hpp"

namespace flaky {
namespace {
namespace walking {

struct Walker {
  const std::function<bool(const std::string&, const FileState&)>& visit;
  std::uint64_t device = 0;
  std::string path;
  std::vector<std::string> not_entered;

  void enter(int parent, const char* name) {
    const int handle = ::openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    const auto close = [](DIR* open) { ::closedir(open); };
    const std::unique_ptr<DIR, decltype(close)> folder{handle < 0 ? nullptr : ::fdopendir(handle)};
    if (!folder) return not_entered.push_back(path);
    const std::size_t length = path.size();
    while (const dirent* entry = ::readdir(folder.get())) {
      const std::string_view own = entry->d_name;
      const auto status =
          own == "." || own == ".." ? std::nullopt : posix::status_of(handle, entry->d_name);
      if (!status) continue;
      path.append(length == 0 ? "" : "/").append(own);
      const bool is_folder = status->state.kind == FileState::Kind::folder;
      // Compare devices only for folders: on overlayfs, a file reports the device of its layer.
      if (status->is_mount || (is_folder && status->device != device)) {
        not_entered.push_back(path);
      } else if (visit(path, status->state) && is_folder) {
        enter(handle, entry->d_name);
      }
      path.resize(length);
    }
  }
};

/// Makes a read-only folder writable by its owner, until destroyed.
class Unlocked {
 public:
  explicit Unlocked(const fs::path& folder)
      : handle_{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)} {
    struct stat found {};
    if (::fstat(handle_, &found) != 0 || (found.st_mode & S_IWUSR) != 0) return;
    mode_ = found.st_mode;
    ::fchmod(handle_, found.st_mode | S_IWUSR);
  }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() {
    if (mode_) ::fchmod(handle_, *mode_);
    if (handle_ >= 0) ::close(handle_);
  }

 private:
  int handle_;
  std::optional<mode_t> mode_;
};

}  // namespace walking
}  // namespace

FileState::Kind posix::kind_of(unsigned mode) {
  using enum FileState::Kind;
  return S_ISREG(mode) ? file : S_ISDIR(mode) ? folder : S_ISLNK(mode) ? link : other;
}

std::optional<FileState> state_of(const fs::path& path) {
  const auto status = posix::status_of(AT_FDCWD, path.c_str());
  return status ? std::optional{status->state} : std::nullopt;
}

std::vector<std::string> walk_tree(
    const fs::path& root,
    const std::function<bool(const std::string& path, const FileState& state)>& visit) {
  const auto top = posix::status_of(AT_FDCWD, root.c_str());
  if (!top) return {};
  walking::Walker walker{visit, top->device};
  walker.enter(AT_FDCWD, root.c_str());
  return std::move(walker.not_entered);
}

void copy_attributes(const FileState& state, const fs::path& path) {
  // Only root can change the owner, so ignore a failure.
  [[maybe_unused]] const int given = ::lchown(path.c_str(), state.user, state.group);
  if (state.kind != FileState::Kind::link) ::chmod(path.c_str(), state.mode);
  const timespec time{state.modified / posix::kNanoseconds, state.modified % posix::kNanoseconds};
  ::utimensat(AT_FDCWD, path.c_str(), std::array{time, time}.data(), AT_SYMLINK_NOFOLLOW);
}

bool move_if_free(const fs::path& from, const fs::path& to) {
  // Moving a folder needs write permission on it too, since its `..` entry changes.
  const walking::Unlocked moved{from};
  const walking::Unlocked left{from.parent_path()};
  const walking::Unlocked entered{to.parent_path()};
  if (posix::rename_without_replacing(from.c_str(), to.c_str()) == 0) return true;
  if (errno == EEXIST) return false;
  // Network file systems cannot rename without replacing, so check first.
  if (errno == EINVAL) {
    if (state_of(to)) return false;
    if (std::rename(from.c_str(), to.c_str()) == 0) return true;
  }
  throw Error{fmt::format("Cannot move {} to {}: {}.", from.string(), to.string(),
                          std::generic_category().message(errno))};
}

bool remove_tree(const fs::path& path) {
  const walking::Unlocked left{path.parent_path()};
  std::error_code error;
  fs::remove_all(path, error);
  if (error != std::errc::permission_denied) return !error;
  const walking::Unlocked top{path};
  walk_tree(path, [&](const std::string& below, const FileState& state) {
    if (state.kind == FileState::Kind::folder) ::chmod((path / below).c_str(), S_IRWXU);
    return true;
  });
  fs::remove_all(path, error);
  return !error;
}

}  // namespace flaky
