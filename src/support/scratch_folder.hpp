#pragma once

#include <filesystem>

#include "support/environment.hpp"

namespace flaky {

/// A new folder in `TMPDIR`, which goes with all that it holds.
class ScratchFolder {
 public:
  explicit ScratchFolder(const Environment& environment);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace flaky
