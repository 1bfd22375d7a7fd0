#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "app/collect/haul.hpp"
#include "github/git_data.hpp"

namespace flaky::app::collect {

/// The history as one file on an orphan branch, which outlives artifacts.
class HistoryBranch {
 public:
  explicit HistoryBranch(Source& source) : source_{source}, name_{source.settings.history_branch} {}

  /// Adds the branch's history to `haul`, and says whether there was one. Trouble is a warning.
  bool read(Haul& haul);
  /// Commits the union of `haul` and whatever the branch holds by then. Throws an `Error`.
  void write(Haul& haul, Timestamp now);

 private:
  /// Of the commit or, where that one's file is damaged, of one before it.
  bool absorb(const std::string& head, Haul& haul);
  bool must_wait_for(const github::Commit& tip);
  bool try_write(Haul& haul, Timestamp now);
  void start_anew(const std::string& sealed, const std::string& tree, std::size_t bytes,
                  Haul& haul);

  Source& source_;
  std::string name_;
  /// The commit that `haul` is known to cover, and its file.
  std::string absorbed_;
  std::optional<std::string> absorbed_file_;
  std::map<std::string, std::chrono::steady_clock::time_point> seals_met_;
};

}  // namespace flaky::app::collect
