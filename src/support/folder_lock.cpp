#include "support/folder_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace flaky {

FolderLock::FolderLock(const std::filesystem::path& folder)
    : handle_{::open(folder.c_str(), O_RDONLY | O_CLOEXEC)} {
  if (handle_ >= 0) ::flock(handle_, LOCK_EX);
}

FolderLock::~FolderLock() {
  if (handle_ >= 0) ::close(handle_);
}

}  // namespace flaky
