#include "github/actions_store.hpp"

#include <fmt/format.h>

#include <utility>

#include "github/artifacts.hpp"
#include "github/runs.hpp"
#include "github/trust.hpp"

namespace flaky::github {

ActionsStore::ActionsStore(Client& client, std::string repository_url, std::string default_branch,
                           std::optional<UploadService> uploads)
    : client_{client},
      repository_url_{std::move(repository_url)},
      default_branch_{std::move(default_branch)},
      uploads_{std::move(uploads)} {}

collect::Quota ActionsStore::quota() const {
  constexpr std::uint64_t kRequestsAMinute = 800;  // GitHub allows 900.
  return {.sent = client_.requests(),
          .remaining = client_.remaining_quota(),
          .at_first = client_.first_quota(),
          .per_minute = kRequestsAMinute};
}

collect::Pages<collect::Artifact> ActionsStore::list_artifacts() {
  return github::list_artifacts(client_);
}

collect::Pages<collect::Artifact> ActionsStore::list_artifacts_named(std::string_view name) {
  return github::list_artifacts_named(client_, name);
}

collect::Pages<collect::Artifact> ActionsStore::list_artifacts_of(std::int64_t run_id) {
  return github::list_artifacts_of(client_, run_id);
}

std::optional<std::string> ActionsStore::download(std::int64_t id, std::uint64_t max_bytes) {
  return download_artifact(client_, id, max_bytes);
}

collect::Pages<collect::RunRecord> ActionsStore::list_runs() { return github::list_runs(client_); }

collect::Pages<collect::RunRecord> ActionsStore::list_runs_of(const std::string& workflow) {
  return github::list_runs_of(client_, workflow);
}

std::optional<collect::RunRecord> ActionsStore::find_run(std::int64_t id) {
  return github::find_run(client_, id);
}

std::optional<Timestamp> ActionsStore::attempt_start(std::int64_t run_id, std::uint32_t attempt) {
  return github::attempt_start(client_, run_id, attempt);
}

collect::Trust ActionsStore::trust_in(const collect::RunRecord& run) const {
  return github::trust_in(run, default_branch_);
}

std::string ActionsStore::run_url(const std::string& id,
                                  std::optional<std::uint32_t> attempt) const {
  const std::string latest = fmt::format("{}/actions/runs/{}", repository_url_, id);
  return attempt ? fmt::format("{}/attempts/{}", latest, *attempt) : latest;
}

const UploadService& ActionsStore::upload_service() const {
  if (!uploads_) throw Error{"This runner has no artifact upload service."};
  return *uploads_;
}

Days ActionsStore::granted_life(Days life) const { return upload_service().granted(life); }

std::optional<std::int64_t> ActionsStore::upload(std::string_view name, std::string_view zip,
                                                 Days life) {
  return upload_service().upload(name, zip, life);
}

}  // namespace flaky::github
