#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "collect/run_store.hpp"
#include "github/client.hpp"
#include "model/time.hpp"
#include "support/environment.hpp"

namespace flaky::github {

/// The service behind actions/upload-artifact. The runner offers it to actions but not to `run:`
/// steps, and Enterprise Server has none.
class UploadService {
 public:
  /// Nothing where the environment does not offer it.
  static std::optional<UploadService> find(Client& client, const Environment& environment,
                                           Timestamp now);

  /// `life`, or the repository's retention period if that is shorter.
  [[nodiscard]] Days granted(Days life) const;

  /// Adds an artifact to this run and returns its id, or 0 if the service gives none. Returns
  /// nothing if the run already has an artifact of that name.
  [[nodiscard]] std::optional<std::int64_t> upload(std::string_view name, std::string_view zip,
                                                   Days life) const;

 private:
  UploadService(Client& client, Timestamp now) : client_{&client}, now_{now} {}

  [[nodiscard]] std::optional<json::value> call(std::string_view method, json::object body) const;
  void put_blob(const std::string& url, std::string_view bytes) const;

  Client* client_;
  Timestamp now_;
  std::string origin_;
  std::string token_;
  std::string run_;
  std::string job_;
  std::optional<Days> retention_;
};

/// A repository's workflow runs and their artifacts.
class ActionsStore final : public collect::RunStore {
 public:
  /// `client` must outlive the store.
  ActionsStore(Client& client, std::string repository_url, std::string default_branch,
               std::optional<UploadService> uploads = std::nullopt);

  [[nodiscard]] std::string service_name() const override { return "GitHub"; }
  [[nodiscard]] std::string repository_name() const override { return client_.repository(); }
  [[nodiscard]] std::string default_branch() const override { return default_branch_; }
  [[nodiscard]] collect::Quota quota() const override;

  collect::Pages<collect::Artifact> list_artifacts() override;
  collect::Pages<collect::Artifact> list_artifacts_named(std::string_view name) override;
  collect::Pages<collect::Artifact> list_artifacts_of(std::int64_t run_id) override;
  std::optional<std::string> download(std::int64_t id, std::uint64_t max_bytes) override;

  collect::Pages<collect::RunRecord> list_runs() override;
  collect::Pages<collect::RunRecord> list_runs_of(const std::string& workflow) override;
  std::optional<collect::RunRecord> find_run(std::int64_t id) override;
  std::optional<Timestamp> attempt_start(std::int64_t run_id, std::uint32_t attempt) override;
  [[nodiscard]] collect::Trust trust_in(const collect::RunRecord& run) const override;
  [[nodiscard]] std::string run_url(const std::string& id,
                                    std::optional<std::uint32_t> attempt) const override;

  [[nodiscard]] bool dry_run() const override { return client_.dry_run(); }
  [[nodiscard]] bool can_upload() const override { return uploads_ && !dry_run(); }
  [[nodiscard]] Days granted_life(Days life) const override;
  std::optional<std::int64_t> upload(std::string_view name, std::string_view zip,
                                     Days life) override;

 private:
  [[nodiscard]] const UploadService& upload_service() const;

  Client& client_;
  std::string repository_url_;
  std::string default_branch_;
  std::optional<UploadService> uploads_;
};

/// The name of the job that called this one's reusable workflow; empty where none did.
std::string caller_of_job(Client& client, std::int64_t id);

}  // namespace flaky::github
