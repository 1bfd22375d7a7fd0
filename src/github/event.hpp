#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collect/run_store.hpp"
#include "collect/settings.hpp"
#include "github/client.hpp"
#include "model/run.hpp"
#include "source/changed_lines.hpp"
#include "source/source_tree.hpp"
#include "support/environment.hpp"
#include "support/filesystem.hpp"

namespace flaky::github {

class Client;

/// What started the workflow, from the runner's `GITHUB_*` variables and the event's payload.
struct Event {
  /// Such as `pull_request` or `workflow_run`.
  std::string name;
  std::string server_url;
  std::string api_url;
  /// OWNER/REPO.
  std::string repository;
  /// 0 when unknown.
  std::int64_t repository_id = 0;
  std::string default_branch;
  fs::path workspace;

  /// The run that this step is part of, and that its uploads belong to.
  std::string run_id;
  std::uint32_t run_attempt = 1;
  std::string job;

  /// The run whose tests are judged: this one or, on `workflow_run`, the one relayed. Its `variant`
  /// is left empty. `workflow` is the file's path, as in the REST API's `path`. `commit` is empty
  /// where the tested commit is not known: for a relayed pull request and `pull_request_target`.
  /// `started_at` is the present unless the payload tells. A merge group has no `pull_request`.
  RunInfo subject;
  /// What the subject's pull request or merge group is to be merged into; otherwise empty.
  std::string base_branch;
  /// That branch's tip or, for a push, the commit that the pushed branch was at before.
  std::string base_commit;
  /// The owner of the repository that holds the subject's branch.
  std::string head_owner;
  /// 0 when unknown.
  std::int64_t head_repository_id = 0;

  /// The subject's code is a fork's, or cannot be shown not to be. Nothing from it may be stored.
  bool fork = false;
  /// This very run is a `push`, `schedule` or `workflow_dispatch` run of the default branch, so
  /// others will trust the history that it uploads. Never true on `workflow_run`.
  bool trusted = false;

  [[nodiscard]] bool relayed() const { return name == "workflow_run"; }
  /// A trusted run started by a schedule or by hand, not by a push.
  [[nodiscard]] bool scheduled() const { return trusted && name != "push"; }
  /// The workspace may hold a change that is not merged yet, and not the base's own files.
  [[nodiscard]] bool checks_out_a_change() const {
    return !trusted && !relayed() && name != "pull_request_target";
  }
  /// GitHub gives the run a token that cannot write, whatever the workflow asks for.
  [[nodiscard]] bool has_read_only_token() const { return fork && name == "pull_request"; }
  /// The repository's page.
  [[nodiscard]] std::string repository_url() const { return server_url + "/" + repository; }
  [[nodiscard]] std::string run_url(const std::string& id, std::uint32_t attempt) const;
  /// The URL of an artifact of this run. With an id of 0, the URL of the run's artifact list.
  [[nodiscard]] std::string artifact_url(std::int64_t id) const;
  [[nodiscard]] collect::Subject subject_to_collect() const;
};

/// Throws a `UsageError` outside a workflow.
Event read_event(const Environment& environment, Timestamp now);

/// Asks GitHub for what the payload left out: the default branch, a relayed run's details, and its
/// pull request.
void complete_event(Event& event, Client& client);

/// Runs of these events belong to the default branch, yet may test or pass on a fork's code.
bool may_relay_a_fork(std::string_view event);
/// How far a run's artifacts are trusted.
collect::Trust trust_in(const collect::RunRecord& run, std::string_view default_branch);

/// Parses a matrix as `toJSON` writes it. Any other text is taken as the variant's name.
collect::Leg leg_of(std::string_view matrix);

// What the subject changes, and the commits that it builds on.

/// What the subject's pull request, merge group or push changes, with lines numbered as in
/// `checkout`. Throws an `Error` if the full list is not available.
source::ChangedFiles read_changes(Client& client, const Event& event, source::SourceTree& checkout);

/// The same for two commits, but the list may be truncated. Nothing if GitHub lacks a commit.
std::optional<source::ChangedFiles> read_changes_between(Client& client, std::string_view before,
                                                         std::string_view after,
                                                         source::SourceTree& checkout);

/// The nearest commits that the subject's tested code descends from, nearest first. None for a run
/// of the default branch, whose commits came in the order of their runs.
std::vector<std::string> find_ancestors(Client& client, const Event& event);

}  // namespace flaky::github
