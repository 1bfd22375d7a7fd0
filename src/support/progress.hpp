#pragma once

#include <cstddef>
#include <mutex>
#include <string>

namespace flaky {

/// A progress bar on standard error, drawn only where that is a terminal. Safe from any thread.
class Progress {
 public:
  explicit Progress(std::string label);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// A `total` of 0 means that the total is unknown.
  void show(std::size_t done, std::size_t total);
  /// Shows this line in place of the bar.
  void show(const std::string& line);
  [[nodiscard]] bool is_shown() const { return terminal_; }

 private:
  std::string label_;
  bool terminal_;
  std::mutex mutex_;
};

bool standard_output_is_terminal();

}  // namespace flaky
