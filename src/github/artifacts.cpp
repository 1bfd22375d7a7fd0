#include "github/artifacts.hpp"

#include <fmt/format.h>

#include <utility>

#include "github/paged.hpp"
#include "net/url.hpp"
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

collect::Pages<collect::Artifact> pages_of(Client& client, std::string path) {
  return PagedList{client, std::move(path), "artifacts"}.as_pages(artifact_from);
}

}  // namespace

collect::Pages<collect::Artifact> list_artifacts(Client& client) {
  return pages_of(client, "actions/artifacts");
}

collect::Pages<collect::Artifact> list_artifacts_named(Client& client, std::string_view name) {
  return pages_of(client, "actions/artifacts?name=" + net::url_encode(name));
}

collect::Pages<collect::Artifact> list_artifacts_of(Client& client, std::int64_t run_id) {
  return [run_id, next = pages_of(client, fmt::format("actions/runs/{}/artifacts", run_id))] {
    try {
      auto page = next();
      for (collect::Artifact& artifact : page.items) artifact.run_id = run_id;
      return page;
    } catch (const ApiError& error) {
      if (error.status != 404) throw;
      throw collect::UnknownRun{error.what()};
    }
  };
}

std::optional<std::string> download_artifact(Client& client, std::int64_t id,
                                             std::uint64_t max_bytes) {
  try {
    return client.download(fmt::format("actions/artifacts/{}/zip", id), max_bytes);
  } catch (const ApiError& error) {
    if (error.status != 404 && error.status != 410) throw;
    return std::nullopt;
  }
}

}  // namespace flaky::github
