#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "github/paged.hpp"
#include "model/time.hpp"

namespace flaky::github {

struct Artifact {
  std::int64_t id = 0;
  std::string name;
  std::uint64_t size = 0;
  bool expired = false;
  std::optional<Timestamp> created_at;
  std::optional<Timestamp> expires_at;

  /// Of the run that made it; 0 and empty where GitHub does not tell.
  std::int64_t run_id = 0;
  std::string branch;
  std::string head_commit;
  /// Whether that run's code is a fork's, where GitHub tells.
  std::optional<bool> fork;
};

/// Whether `a` was made after `b`. Ids are not chronological, so they only break ties.
bool newer(const Artifact& a, const Artifact& b);

/// GitHub promises no order, but tends to list the newest first. This watches whether it does.
class ArtifactList {
 public:
  static ArtifactList of_repository(Client& client);
  static ArtifactList named(Client& client, std::string_view name);
  static ArtifactList of_run(Client& client, std::int64_t run_id);

  /// One request.
  void read_page();
  void read_all();

  [[nodiscard]] bool started() const { return pages_.pages_read() > 0; }
  [[nodiscard]] bool finished() const { return pages_.finished(); }
  /// What has been read gives reason to think that the unread pages are older.
  [[nodiscard]] bool newest_first() const { return newest_first_; }
  /// As listed, without repeats.
  [[nodiscard]] const std::vector<Artifact>& items() const { return items_; }

 private:
  ArtifactList(Client& client, std::string path, std::int64_t run_id = 0);

  PagedList pages_;
  std::int64_t run_id_;
  std::vector<Artifact> items_;
  std::set<std::int64_t> ids_;
  bool newest_first_ = false;
};

/// A zip, or the bare file where it was uploaded so. Nothing where the artifact is gone.
std::optional<std::string> download_artifact(Client& client, std::int64_t id,
                                             std::uint64_t max_bytes);

}  // namespace flaky::github
