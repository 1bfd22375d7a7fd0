#include "support/file_owner.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace flaky {

void copy_owner(const std::filesystem::path& from, const std::filesystem::path& to) {
  struct stat owner {};
  if (::stat(from.c_str(), &owner) != 0) return;
  // Only root may give a file away; for anybody else it is rightly theirs.
  [[maybe_unused]] const int given = ::lchown(to.c_str(), owner.st_uid, owner.st_gid);
}

}  // namespace flaky
