#include "support/scratch_folder.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "support/error.hpp"

namespace flaky {

ScratchFolder::ScratchFolder(const Environment& environment) {
  const std::string parent = environment.get("TMPDIR");
  std::string name = (parent.empty() ? "/tmp" : parent) + "/flaky-detector-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    throw Error{fmt::format("Cannot make the scratch folder {}; set TMPDIR.", name)};
  }
  path_ = std::filesystem::canonical(name);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace flaky
