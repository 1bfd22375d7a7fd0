#pragma once

#include <filesystem>

namespace flaky {

/// Makes processes take turns, while it lives. A folder that cannot be opened is not locked.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int handle_;
};

}  // namespace flaky
