#include "github/actions_store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "crypto/crypto.hpp"
#include "github/event.hpp"
#include "history/origin.hpp"
#include "net/url.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::github {
namespace {

collect::Artifact artifact_from(const json::value& item) {
  const json::value& run = json_at(item, "workflow_run");
  collect::Artifact artifact{
      .id = json_integer(item, "id").value_or(0),
      .name = clean_line(json_text(item, "name")),
      .size = static_cast<std::uint64_t>(json_integer(item, "size_in_bytes").value_or(0)),
      .expired = json_flag(item, "expired"),
      .created_at = parse_timestamp(json_text(item, "created_at")),
      .expires_at = parse_timestamp(json_text(item, "expires_at")),
      .run_id = json_integer(run, "id").value_or(0),
      .branch = clean_line(json_text(run, "head_branch")),
      .head_commit = clean_line(json_text(run, "head_sha"))};
  const auto home = json_integer(run, "repository_id");
  const auto head = json_integer(run, "head_repository_id");
  if (home && head) artifact.fork = *home != *head;
  return artifact;
}

/// `pull_requests` lists every open pull request from the branch, even into other repositories.
std::optional<std::int64_t> pull_request_of_run(const json::value& item) {
  const auto home = json_integer(item, "repository/id");
  for (const json::value& pull : json_array(item, "pull_requests")) {
    const auto base = json_integer(pull, "base/repo/id");
    if (!home || !base || home == base) return json_integer(pull, "number");
  }
  return std::nullopt;
}

collect::RunRecord workflow_run_from(const json::value& item, std::string_view repository) {
  constexpr std::int64_t kMostAttempts = 1000;
  const std::string path = clean_line(json_text(item, "path"));
  collect::RunRecord run{.id = json_integer(item, "id").value_or(0),
                         .attempt = static_cast<std::uint32_t>(std::clamp<std::int64_t>(
                             json_integer(item, "run_attempt").value_or(1), 1, kMostAttempts)),
                         .workflow = path.substr(0, path.find('@')),
                         .event = history::event_named(clean_line(json_text(item, "event"))),
                         .branch = clean_line(json_text(item, "head_branch")),
                         .head_commit = clean_line(json_text(item, "head_sha")),
                         .created_at = parse_timestamp(json_text(item, "created_at")),
                         .started_at = parse_timestamp(json_text(item, "run_started_at"))};
  const std::string status = json_text(item, "status");
  run.ended_at = status.empty() || status == "completed"
                     ? parse_timestamp(json_text(item, "updated_at"))
                     : Timestamp::max();
  run.may_relay_a_fork = may_relay_a_fork(run.event.name);
  if (run.event.is_about_a_pull_request()) run.pull_request = pull_request_of_run(item);
  const auto home = json_integer(item, "repository/id");
  const auto head = json_integer(item, "head_repository/id");
  const std::string head_name = json_text(item, "head_repository/full_name");
  if (home && head) {
    run.fork = *home != *head;
  } else if (!head_name.empty()) {
    run.fork = lowercase(head_name) != lowercase(repository);
  }
  return run;
}

/// A list with a `total_count`, whose items are the array under `key`. `path` may hold a query.
template <class Item, class Convert>
collect::Pages<Item> pages_of(Client& client, const std::string& path, const char* key,
                              Convert convert) {
  return [&client, path, key, convert, number = 1, seen = std::int64_t{0}]() mutable {
    constexpr std::size_t kPageSize = 100;
    const json::value reply = client.get(fmt::format(
        "{}{}per_page={}&page={}", path, contains(path, "?") ? '&' : '?', kPageSize, number));
    const json::array* items = json_at(reply, key).if_array();
    if (items == nullptr) throw Error{fmt::format("GitHub's reply to {} holds no list.", path)};
    ++number;
    seen += std::ssize(*items);
    const auto total = json_integer(reply, "total_count");
    collect::Page<Item> page{.last = items->empty() ||
                                     (total ? seen >= *total : items->size() < kPageSize)};
    for (const json::value& item : *items) page.items.push_back(convert(item));
    return page;
  };
}

/// GitHub promises no order, but tends to list the newest first.
collect::Pages<collect::Artifact> artifacts_at(Client& client, const std::string& path) {
  return pages_of<collect::Artifact>(client, path, "artifacts", artifact_from);
}

collect::Pages<collect::RunRecord> runs_at(Client& client, const std::string& path) {
  return pages_of<collect::RunRecord>(
      client, path, "workflow_runs",
      [&client](const json::value& item) { return workflow_run_from(item, client.repository()); });
}

/// Reads the next page of a run's or workflow's list. Throws `UnknownRun` on a 404.
template <class Item>
collect::Page<Item> page_if_known(const collect::Pages<Item>& next) {
  try {
    return next();
  } catch (const ApiError& error) {
    if (error.status != 404) throw;
    throw collect::UnknownRun{error.what()};
  }
}

constexpr std::size_t kBlockBytes = 8 * kMegabyte;
constexpr std::chrono::seconds kBlockDeadline{300};

/// The token is a JWT whose scopes hold `Actions.Results:<run>:<job>`.
std::optional<std::pair<std::string, std::string>> backend_ids(std::string_view token) {
  const auto parts = split(token, '.');
  if (parts.size() != 3) return std::nullopt;
  std::string scopes;
  try {
    scopes = json_text(parse_json(base64_decode(parts[1]), "the runtime token"), "scp");
  } catch (const Error&) {
    return std::nullopt;
  }
  for (const std::string_view scope : split(scopes, ' ')) {
    const auto fields = split(scope, ':');
    if (fields.size() == 3 && fields[0] == "Actions.Results") {
      return std::pair{std::string{fields[1]}, std::string{fields[2]}};
    }
  }
  return std::nullopt;
}

/// Protobuf's JSON may spell a field either way, and writes 64-bit numbers as text.
std::string reply_field(const json::value& reply, std::string_view snake, std::string_view camel) {
  const std::string_view key = json_at(reply, snake).is_null() ? camel : snake;
  const auto number = json_integer(reply, key);
  return number ? std::to_string(*number) : json_text(reply, key);
}

}  // namespace

std::optional<UploadService> UploadService::find(Client& client, const Environment& environment,
                                                 Timestamp now) {
  UploadService service{client, now};
  service.origin_ = environment.get("ACTIONS_RESULTS_URL");
  service.token_ = environment.get("ACTIONS_RUNTIME_TOKEN");
  const auto ids = backend_ids(service.token_);
  if (service.origin_.empty() || !ids) return std::nullopt;
  std::tie(service.run_, service.job_) = *ids;
  const auto retention = parse_integer(environment.get("GITHUB_RETENTION_DAYS")).value_or(0);
  if (retention > 0) service.retention_ = Days{std::min<std::int64_t>(retention, 10'000)};
  return service;
}

Days UploadService::granted(Days life) const { return std::min(life, retention_.value_or(life)); }

std::optional<json::value> UploadService::call(std::string_view method, json::object body) const {
  body["workflow_run_backend_id"] = run_;
  body["workflow_job_run_backend_id"] = job_;
  bool repeated = false;
  const net::Response response = client_->send_elsewhere(
      {.method = "POST",
       .url = net::resolve_url(
           origin_, fmt::format("/twirp/github.actions.results.api.v1.ArtifactService/{}", method)),
       .headers = {{"Authorization", "Bearer " + token_}, {"Content-Type", "application/json"}},
       .body = json::serialize(body)},
      &repeated);
  // Our own first try may have reserved the name, and that upload will never finish.
  if (response.status == 409 && repeated && method == "CreateArtifact")
    throw collect::NameInDoubt{
        "The upload service's reply was lost, and it then refused the name."};
  if (response.status == 409) return std::nullopt;
  json::value reply = json_or_null(response.body);
  if (response.status == 200 && json_flag(reply, "ok")) return reply;
  const std::string reason = truncate(clean_line(json_text(reply, "msg")), 300);
  throw Error{fmt::format("The upload service refused {} with status {}{}{}.", method,
                          response.status, reason.empty() ? "" : ": ", reason)};
}

void UploadService::put_blob(const std::string& url, std::string_view bytes) const {
  const auto put = [&](const std::string& query, std::string body, net::Headers headers) {
    const net::Response response =
        client_->send_elsewhere({.method = "PUT",
                                 .url = url + (contains(url, "?") ? "&" : "?") + query,
                                 .headers = std::move(headers),
                                 .body = std::move(body),
                                 .deadline = kBlockDeadline});
    if (response.status / 100 != 2) {
      throw Error{fmt::format("Artifact storage answered {} to an upload.", response.status)};
    }
  };
  std::string list = R"(<?xml version="1.0" encoding="utf-8"?><BlockList>)";
  for (std::size_t at = 0; at < bytes.size(); at += kBlockBytes) {
    // Azure wants all of a blob's block ids to be of one length.
    const std::string id = base64_encode(fmt::format("{:06}", at / kBlockBytes));
    put("comp=block&blockid=" + net::url_encode(id), std::string{bytes.substr(at, kBlockBytes)},
        {{"Content-Type", "application/octet-stream"}});
    list += "<Latest>" + id + "</Latest>";
  }
  put("comp=blocklist", list + "</BlockList>",
      {{"Content-Type", "application/xml"}, {"x-ms-blob-content-type", "application/zip"}});
}

std::optional<std::int64_t> UploadService::upload(std::string_view name, std::string_view zip,
                                                  Days life) const {
  // Version 7 needs a `mime_type`, which act's server refuses. Version 4 is enough for a zip.
  const auto created = call(
      "CreateArtifact",
      {{"name", name}, {"version", 4}, {"expires_at", format_timestamp(now_ + granted(life))}});
  if (!created) return std::nullopt;
  put_blob(reply_field(*created, "signed_upload_url", "signedUploadUrl"), zip);
  const auto finished = call(
      "FinalizeArtifact",
      {{"name", name}, {"size", std::to_string(zip.size())}, {"hash", "sha256:" + sha256(zip)}});
  if (!finished) return std::nullopt;
  return parse_integer(reply_field(*finished, "artifact_id", "artifactId")).value_or(0);
}

ActionsStore::ActionsStore(Client& client, std::string repository_url, std::string default_branch,
                           std::optional<UploadService> uploads)
    : client_{client},
      repository_url_{std::move(repository_url)},
      default_branch_{std::move(default_branch)},
      uploads_{std::move(uploads)} {}

collect::Quota ActionsStore::quota() const {
  constexpr std::uint64_t kRequestsAMinute = 800;  // GitHub allows 900.
  const auto [sent, remaining, at_first] = client_.usage();
  return {sent, remaining, at_first, kRequestsAMinute};
}

collect::Pages<collect::Artifact> ActionsStore::list_artifacts() {
  return artifacts_at(client_, "actions/artifacts");
}

collect::Pages<collect::Artifact> ActionsStore::list_artifacts_named(std::string_view name) {
  return artifacts_at(client_, "actions/artifacts?name=" + net::url_encode(name));
}

collect::Pages<collect::Artifact> ActionsStore::list_artifacts_of(std::int64_t run_id) {
  return [run_id, next = artifacts_at(client_, fmt::format("actions/runs/{}/artifacts", run_id))] {
    auto page = page_if_known(next);
    for (collect::Artifact& artifact : page.items) artifact.run_id = run_id;
    return page;
  };
}

std::optional<std::string> ActionsStore::download(std::int64_t id, std::uint64_t max_bytes) {
  try {
    return client_.download(fmt::format("actions/artifacts/{}/zip", id), max_bytes);
  } catch (const ApiError& error) {
    if (error.status != 404 && error.status != 410) throw;
    return std::nullopt;
  }
}

collect::Pages<collect::RunRecord> ActionsStore::list_runs() {
  return runs_at(client_, "actions/runs");  // Unfiltered, since a filtered list can be days stale.
}

collect::Pages<collect::RunRecord> ActionsStore::list_runs_of(const std::string& workflow) {
  const std::string file = net::url_encode(workflow.substr(workflow.rfind('/') + 1));
  return [next = runs_at(client_, fmt::format("actions/workflows/{}/runs", file))] {
    return page_if_known(next);
  };
}

std::optional<collect::RunRecord> ActionsStore::find_run(std::int64_t id) {
  const auto item = client_.find(fmt::format("actions/runs/{}", id));
  if (!item) return std::nullopt;
  return workflow_run_from(*item, client_.repository());
}

std::optional<Timestamp> ActionsStore::attempt_start(std::int64_t run_id, std::uint32_t attempt) {
  const auto item = client_.find(fmt::format("actions/runs/{}/attempts/{}", run_id, attempt));
  if (!item) return std::nullopt;
  return parse_timestamp(json_text(*item, "run_started_at"));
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

std::string caller_of_job(Client& client, std::int64_t id) {
  const auto job = client.find(fmt::format("actions/jobs/{}", id));
  const std::string name = job ? clean_line(json_text(*job, "name")) : "";
  const auto end = name.rfind(" / ");
  return end == std::string::npos ? "" : name.substr(0, end);
}

}  // namespace flaky::github
