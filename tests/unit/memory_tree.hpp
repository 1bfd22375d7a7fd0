#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "source/source_tree.hpp"

namespace flaky::testing {

/// Contents by path.
using Files = std::map<std::string, std::string>;

struct MemoryTree : source::SourceTree {
  Files files;
  std::vector<std::string> listed;

  explicit MemoryTree(Files contents) : files{std::move(contents)} {
    for (const auto& file : files) listed.push_back(file.first);
  }
  const std::vector<std::string>& paths() override { return listed; }
  std::optional<std::string> read(const std::string& path) override {
    return files.contains(path) ? std::optional{files[path]} : std::nullopt;
  }
};

}  // namespace flaky::testing
