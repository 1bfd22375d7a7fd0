#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collect/gathered.hpp"
#include "collect/settings.hpp"
#include "github/actions_store.hpp"
#include "github/client.hpp"
#include "github/git_repository.hpp"
#include "history/stored.hpp"
#include "mining/issue_tracker.hpp"
#include "net/http.hpp"
#include "publish/comment_sync.hpp"
#include "publish/quarantine/job.hpp"
#include "support/environment.hpp"
#include "support/filesystem.hpp"

namespace flaky::github {

// Which repositories a command works on, and how it reaches them.

struct ConnectionDetails {
  std::string api_url;
  /// The web address, such as "https://github.com".
  std::string server_url;
  /// OWNER/REPO.
  std::string repository;
  /// Empty where none was found.
  std::string token;
};

/// For commands run from a shell. `repository` is OWNER/REPO or an address; where empty,
/// `GITHUB_REPOSITORY`, and failing that the remote of the clone that holds `repo_root`. The token
/// is `GH_TOKEN`, `GITHUB_TOKEN` or that of a `gh` login; the server is `GITHUB_API_URL` or
/// github.com. Sends nothing.
ConnectionDetails find_connection(const std::string& repository, const fs::path& repo_root,
                                  const Environment& environment);

struct ListedRepository {
  /// OWNER/REPO.
  std::string name;
  /// Empty if not looked up yet.
  std::string default_branch;
};

/// Lists an organisation's or user's repositories, except archived ones. One request for each 100.
std::vector<ListedRepository> list_repositories(Client& client, const std::string& owner);

class IssueTracker final : public mining::IssueTracker {
 public:
  /// `client` must outlive the tracker.
  explicit IssueTracker(Client& client) : client_{client} {}

  void list(const mining::ReportQuery& query, const PageVisitor& visit) override;
  std::vector<std::string> comments_on(std::int64_t report) override;
  std::vector<mining::FileChange> changes_of(std::int64_t pull_request) override;
  std::string text_after(const mining::FileChange& change) override;
  [[nodiscard]] std::uint64_t requests() const override { return client_.requests(); }

 private:
  Client& client_;
};

/// A connection to one repository.
struct Session {
  std::unique_ptr<net::Transport> transport;
  std::unique_ptr<Client> client;
  /// The web address, such as "https://github.com".
  std::string server_url;

  [[nodiscard]] ActionsStore run_store(std::string default_branch,
                                       std::optional<UploadService> uploads = std::nullopt) const;
  [[nodiscard]] GitRepository repository() const {
    return {*client, server_url + "/" + client->repository()};
  }
  /// One request. "main" where the repository is not found, which the next request will report.
  [[nodiscard]] std::string find_default_branch() const;
};

// In a session that is a dry run, these two only say what they would do.
std::string keep_comment(const Session& session, std::int64_t pull_request, publish::CommentJob job,
                         Findings& findings);

/// An empty `base_branch` is the repository's default.
publish::QuarantineResult keep_quarantine(const Session& session, const publish::QuarantineJob& job,
                                          const std::string& base_branch);

/// `default_branch` is the one whose runs are trusted.
collect::Gathered fetch_runs(const Session& session, const std::string& default_branch,
                             collect::Settings settings, history::Stored known, Timestamp now);

/// A fetch of several repositories, within one budget of requests.
struct FetchRequest {
  std::vector<std::string> repositories;
  std::vector<std::string> organisations;
  /// If not empty, overrides every repository's default branch.
  std::string default_branch;
  collect::Settings settings;
  Timestamp now;
  std::function<Session(const std::string& repository)> open;
  /// Where each repository's history is kept.
  std::function<fs::file_time_type(const std::string& repository)> last_written;
  std::function<history::Stored(const std::string& repository)> read;
  std::function<void(const std::string& repository, history::Stored stored, bool partial)> write;
};

struct FetchResult {
  std::vector<std::string> unreached;
  std::uint64_t requests = 0;
  std::vector<Warning> warnings;
};

FetchResult fetch_several(const FetchRequest& request);

}  // namespace flaky::github
