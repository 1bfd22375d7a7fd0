#include "support/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <random>
#include <system_error>
#include <thread>
#include <tuple>

#include "support/error.hpp"
#include "support/file_tree.hpp"

namespace flaky {
namespace {

struct FileCloser {
  void operator()(std::FILE* file) const { std::ignore = std::fclose(file); }
};
using OpenFile = std::unique_ptr<std::FILE, FileCloser>;

Error file_error(std::string_view verb, const fs::path& path) {
  const std::string reason = std::generic_category().message(errno);
  return Error{"Cannot " + std::string{verb} + " " + path.string() + ": " + reason + "."};
}

bool write_all(std::FILE* file, std::string_view bytes) {
  return (bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file) == 1) &&
         std::fflush(file) == 0;
}

}  // namespace

std::string read_file(const fs::path& path) {
  const OpenFile file{std::fopen(path.c_str(), "rbe")};
  if (!file) throw file_error("read", path);
  std::string bytes;
  std::array<char, 65536> buffer;
  while (const auto count = std::fread(buffer.data(), 1, buffer.size(), file.get())) {
    bytes.append(buffer.data(), count);
  }
  if (std::ferror(file.get()) != 0) throw file_error("read", path);
  return bytes;
}

void write_file(const fs::path& path, std::string_view bytes) {
  struct stat old {};
  const bool existed = ::stat(path.c_str(), &old) == 0;
  if (existed && !S_ISREG(old.st_mode)) {  // A device or a pipe must not be replaced.
    const OpenFile file{std::fopen(path.c_str(), "wbe")};
    if (!file || !write_all(file.get(), bytes)) throw file_error("write", path);
    return;
  }
  const std::string staged = path.string() + "." + std::to_string(std::random_device{}()) + ".tmp";
  const OpenFile file{std::fopen(staged.c_str(), "wbxe")};
  if (!file) throw file_error("write", path);
  if (existed) {
    // Only root can change the owner, so ignore a failure.
    [[maybe_unused]] const int given = ::fchown(fileno(file.get()), old.st_uid, old.st_gid);
    ::fchmod(fileno(file.get()), old.st_mode);
  }
  if (!write_all(file.get(), bytes) || ::fsync(fileno(file.get())) != 0 ||
      std::rename(staged.c_str(), path.c_str()) != 0) {
    const int reason = errno;
    ::unlink(staged.c_str());
    errno = reason;
    throw file_error("write", path);
  }
}

void copy_owner(const fs::path& from, const fs::path& to) {
  struct stat owner {};
  if (::stat(from.c_str(), &owner) != 0) return;
  // Only root can change the owner, so ignore a failure.
  [[maybe_unused]] const int given = ::lchown(to.c_str(), owner.st_uid, owner.st_gid);
}

void link_or_copy(const fs::path& target, const fs::path& link) {
  fs::create_symlink(target, link);
}

struct FolderLock::State {
  int handle;
};

FolderLock::FolderLock(const fs::path& folder, Start start)
    : state_{std::make_unique<State>(State{::open(folder.c_str(), O_RDONLY | O_CLOEXEC)})} {
  if (state_->handle >= 0 && start == Start::locked) ::flock(state_->handle, LOCK_EX);
}

bool FolderLock::take(Mode mode, std::chrono::duration<double> patience) const {
  const auto started = std::chrono::steady_clock::now();
  // A file system without locks fails with another error, which counts as success.
  while (::flock(state_->handle, (mode == Mode::alone ? LOCK_EX : LOCK_SH) | LOCK_NB) != 0 &&
         errno == EWOULDBLOCK) {
    if (std::chrono::steady_clock::now() - started >= patience) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
  }
  return true;
}

FolderLock::~FolderLock() {
  if (state_->handle >= 0) ::close(state_->handle);
}

ScratchFolder::ScratchFolder(const Environment& environment) {
  const std::string parent = environment.get("TMPDIR");
  std::string name = (parent.empty() ? "/tmp" : parent) + "/flaky-detector-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    throw Error{fmt::format("Cannot make the scratch folder {}; set TMPDIR.", name)};
  }
  path_ = fs::canonical(name);
}

ScratchFolder::~ScratchFolder() { remove_tree(path_); }

}  // namespace flaky
