#pragma once

#include <string>
#include <string_view>

#include "support/environment.hpp"
#include "support/filesystem.hpp"

namespace flaky::github {

/// The files through which a step passes results to the runner and to later steps.
class RunnerFiles {
 public:
  /// Creates `folder`, which must be in the workspace. `environment` must outlive this object.
  RunnerFiles(const Environment& environment, const fs::path& workspace, const std::string& folder);

  /// Where to write a file of this name.
  [[nodiscard]] fs::path path_for(std::string_view name) const;
  /// Changes a written file's owner to the workspace's, and sets `output` to its path.
  void hand_over(std::string_view output, std::string_view name) const;
  /// Writes the file and calls `hand_over`.
  void publish(std::string_view output, std::string_view name, std::string_view content) const;

  void set_output(std::string_view name, std::string_view value) const;
  void add_summary(std::string_view markdown) const;

 private:
  void append(std::string_view variable, std::string_view text) const;

  const Environment& environment_;
  fs::path workspace_;
  /// Relative to the workspace.
  fs::path folder_;
};

/// Translates a path as the job's steps write it: relative if it is in the workspace, or under
/// RUNNER_TEMP if it is in the host's temporary folder. The runner translates only the first line
/// of an input to the container's paths.
std::string from_workspace(std::string_view path, const Environment& environment);

}  // namespace flaky::github
