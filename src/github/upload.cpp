#include "github/upload.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "collect/run_store.hpp"
#include "crypto/base64.hpp"
#include "crypto/sha256.hpp"
#include "net/url.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::github {
namespace {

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
  // The name may be held by our own first try, which nobody will finish.
  if (response.status == 409 && repeated && method == "CreateArtifact")
    throw collect::NameInDoubt{
        "The upload service's reply was lost, and it then refused the name."};
  if (response.status == 409) return std::nullopt;
  boost::system::error_code not_json;
  json::value reply = json::parse(response.body, not_json);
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
  // Version 7 needs a `mime_type`, which act's server refuses; a zip needs no more than 4.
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

}  // namespace flaky::github
